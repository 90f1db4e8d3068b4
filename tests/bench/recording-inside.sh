# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# The guest's half of 10-recording.  Prints "WAY.LOAD KERNEL READER" in
# instructions, then "size.LOAD OURS PERFS" and "verify OURS PEERS".

# shellcheck source=tests/guest/inside.sh
. /opt/textpoke/inside.sh

work() {
	case $1 in
	tracer) tracer function && tracer nop ;;
	key70) testkit key70 50 ;;
	key1) testkit key1 2000 ;;
	esac
}

# spent PID: sets $spent.  The kernel brings the count up to date when a task sleeps.
spent() {
	local file ns
	spent=0
	for file in "/proc/$1"/task/*/schedstat; do
		read -r ns _ <"$file"
		spent=$((spent + ns))
	done
}

# measure WAY LOAD [READER-PID]
# Now and then a run's count is off by 1%, either way, so the median stands for all.
measure() {
	local runs=9 run start counts=() reader
	[ "$2" != tracer ] || runs=3
	nap 5
	spent "${3:-1}" && reader=$spent
	for ((run = 0; run < runs; run++)); do
		nap 0.01
		spent $$ && start=$spent
		work "$2"
		nap 0.01
		spent $$ && counts+=($((spent - start)))
	done
	nap 5
	spent "${3:-1}"
	mapfile -t counts < <(printf '%s\n' "${counts[@]}" | sort -n)
	echo "$1.$2 $((counts[runs / 2] * runs)) $((spent - reader))"
}

# with_textpoke WAY LOAD: sets $grown, the bytes that the journal gained.
with_textpoke() {
	rm -f "$2.journal"
	start_recording "$2"
	grown=$(stat -c %s "$2.journal")
	measure "$1" "$2" "$(<"$2.pid")"
	end_job "$2"
	grep -q ', 0 lost' "$2.err"
	grown=$(($(stat -c %s "$2.journal") - grown))
}

# A small ring makes perf do its work while it is measured; priority keeps it from losing any.
with_perf() {
	local size
	rm -rf perf.data started
	spawn perf perf record -a --kcore -e dummy -m 128K -r 1 -B -N --no-bpf-event \
		-- sh -c ': >started; exec sleep infinity'
	await_job perf test -e started
	size=$(stat -c %s perf.data/data)
	measure perf "$1" "$(<perf.pid)"
	end_job perf TERM || [ $? -gt 128 ]
	if grep -i lost perf.err >&2; then exit 1; fi
	echo "size.$1 $grown $(($(stat -c %s perf.data/data) - size))"
}

# The instructions of a command, on a machine that does nothing else.
cost() {
	local start=${EPOCHREALTIME/./}
	"$@" >/dev/null 2>&1
	echo $(((${EPOCHREALTIME/./} - start) * 1000))
}

prepare
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
set -E
for load in "$@"; do
	unload
	work "$load"
	measure bare "$load"
	attach=kprobe load
	with_textpoke kprobe "$load"
	attach='' load
	measure idle "$load"
	with_textpoke textpoke "$load"
	with_perf "$load"
done

snapshot pages
testkit_says range >ranges
elf-read /proc/kcore <ranges | zstd-pipe pack >baseline.zst
start_recording verify
textpoke verify verify.journal >/dev/null 2>&1
echo "verify $(cost textpoke verify verify.journal)" \
	$(($(cost elf-read /proc/kcore <ranges) + $(cost zstd-pipe unpack <baseline.zst)))
end_job verify

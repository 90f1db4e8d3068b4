# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# What a test's scripts can use in the guest.  Programs start slowly there, so
# this prefers the shell's builtins.

kit=/opt/textpoke
tracing=/sys/kernel/tracing

testkit() {
	echo "$*" >/proc/testkit
}

# Prints the values on each of testkit's lines of that name.
testkit_says() {
	local line
	while read -r line; do
		[[ $line != "$1 "* ]] || echo "${line#* }"
	done <<<"$(</proc/testkit)"
}

snapshot() {
	testkit snapshot "$*"
}

nap() {
	read -r -t "$1" <>/run/silence || :
}

# Waits for ever; the host's limit on time turns that into a failure.
await() {
	until "$@"; do nap 0.05; done
}

says() {
	[[ -e $1 && $(<"$1") = *"$2"* ]]
}

# spawn NAME COMMAND...: in the background, with its output in NAME.out and NAME.err.
spawn() {
	: >"$1.err"
	"${@:2}" >"$1.out" 2>"$1.err" &
	echo $! >"$1.pid"
}

# await_job NAME COMMAND...: as await, but fails if the job ends first.
await_job() {
	until "${@:2}"; do
		kill -0 "$(<"$1.pid")" 2>/dev/null || { cat "$1.err" >&2 && return 1; }
		nap 0.05
	done
}

signal() {
	kill "-$2" "$(<"$1.pid")"
}

# end_job NAME [SIGNAL]: returns the job's status, so it must be this script's.
end_job() {
	local status=0
	signal "$1" "${2:-TERM}"
	wait "$(<"$1.pid")" 2>/dev/null || status=$?
	: >"$1.pid"
	((!status || $# > 1)) || cat "$1.err" >&2
	return $status
}

# start_recording NAME [OPTION...] writes NAME.journal.
start_recording() {
	spawn "$1" textpoke record -o "$1.journal" "${@:2}"
	await_job "$1" says "$1.err" "recording in"
}

# start_daemon DIRECTORY [OPTION...]
start_daemon() {
	spawn daemon textpoke daemon --dir "$@"
	await_job daemon says daemon.err "recording in"
}

# keep_doing NAME COMMAND...: over and over, until stop_doing.
keep_doing() {
	: >"$1.go"
	spawn "$1" repeat_while "$1.go" "${@:2}"
}

repeat_while() {
	while [ -e "$1" ]; do "${@:2}"; done
}

stop_doing() {
	rm "$1.go"
	wait "$(<"$1.pid")" || { cat "$1.err" >&2 && return 1; }
	: >"$1.pid"
}

# as_task COMM COMMAND...: a builtin or function, in a task that the file "tasks" lists.
as_task() (
	printf %s "$1" >/proc/self/comm
	echo "{\"$1\": $BASHPID}" >>/tmp/tasks
	"${@:2}"
)

# The first value that a test changed is put back when it ends.
knob() {
	echo "$(<"$1") $1" >>/tmp/knobs
	echo "$2" >"$1"
}

tracer() {
	echo "$1" >"${2:-$tracing}/current_tracer"
}

# narrow_tracers [DIRECTORY]: to three batches of sites, since all 48,000 take long to emulate.
narrow_tracers() {
	echo {5000..5599} >"${1:-$tracing}/set_ftrace_filter"
}

# A little of each kind of patching that is cheap.
patch_a_little() {
	testkit key70 2
	testkit key1 3
	testkit call 3
	testkit probe plain
	testkit unprobe plain
	bpf-load plain churn >/dev/null
	insmod $kit/passenger.ko
	rmmod passenger
}

# A kprobe event at the first instruction boundary after the function's ftrace site.
probe_body() {
	local offset
	for offset in {9..24}; do
		echo "p:test/$1 $1+$offset" 2>/dev/null >>$tracing/kprobe_events && break
	done
	echo 1 >"$tracing/events/test/$1/enable"
	printf '%s+%#x\n' "$1" "$offset"
}

remove_probes() {
	[ -d $tracing/events/test ] || return 0
	echo 0 >$tracing/events/test/enable
	: >$tracing/kprobe_events
}

# small_disk SIZE, at /tmp/small
small_disk() {
	mkdir /tmp/small
	mount -t tmpfs -o "size=$1" small /tmp/small
}

# Prints what ftrace and kprobes have attached to.
attached() {
	cat $tracing/enabled_functions /sys/kernel/debug/kprobes/list
}

# Prints the vmalloc areas that modules have made since the test began.  The caller of one
# that has outlived its module is a bare address, or else lies in a later module.
stray_areas() {
	awk 'NR == FNR { old[$1]; next } !($1 in old) && ($3 ~ /^0x/ || $4 ~ /^\[/)' \
		/run/areas /proc/vmallocinfo
}

# Loads textpoke afresh, attaching as $attach says.
load() {
	unload
	insmod $kit/textpoke.ko ${attach:+"attach=$attach"}
}

unload() {
	[ ! -d /sys/module/textpoke ] || rmmod textpoke
}

prepare() {
	[ -p /run/silence ] || mkfifo /run/silence
	# The tracers patch all the same, and slow the guest far less.
	echo 0 >$tracing/tracing_on
	insmod $kit/testkit.ko
	echo "$(</proc/vmallocinfo)" >/run/areas
	load
}

# Leaves the guest as it was before the test, however far that got.
tidy() {
	local file pid value line lines=()
	for file in /tmp/*.pid; do
		[ -s "$file" ] || continue
		pid=$(<"$file")
		kill -KILL "$pid" 2>/dev/null || continue
		await test ! -e "/proc/$pid/fd/1"
	done
	[ ! -e /tmp/knobs ] || mapfile -t lines </tmp/knobs
	for ((line = ${#lines[@]}; line--; )); do
		read -r value file <<<"${lines[line]}"
		[ ! -e "$file" ] || echo "$value" >"$file"
	done
	tracer nop
	: >$tracing/set_ftrace_filter
	remove_probes
	[ ! -d $tracing/instances/test ] || rmdir $tracing/instances/test
	[ ! -d /tmp/small ] || umount /tmp/small
	[ ! -d /sys/module/passenger ] || rmmod passenger
	[ ! -d /sys/module/testkit ] || rmmod testkit
	# A reader that was killed lets go of the device after its descriptors are gone.
	[ ! -d /sys/module/textpoke ] || await says /sys/module/textpoke/refcnt 0
	unload
	rm -rf /tmp/*
}

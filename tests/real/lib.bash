# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Runs a workload under the daemon, and judges what it recorded.  The guest has testkit
# loaded, and the daemon's process id in /run/daemon.pid.

load ../guest/lib

definitions='def function: .symbol // "" | sub("[+].*"; "");'

# The operations that may have no cause, each of which docs/guarantees.md names.
classic_filter='all(.mechanism == "bpf") and any(.kind == "bpf_jit")'
blank_cache='any(.kind == "pool") and
	all(if .type == "poke" then .new | test("[^c]") | not else .size % 2097152 == 0 end)'
open_page='all(.mechanism == "bpf") and any(.kind == "pool" and .size == 4096)'
excused="($classic_filter) or ($blank_cache)"
[ "$suite" != bullseye ] || excused+=" or ($open_page)"

# some CONDITION [AT-LEAST]
some() {
	local found
	found=$(events "$definitions $1")
	((found >= ${2:-1})) || { echo "only $found changes, of ${2:-1}, meet: $1" && return 1; }
}

# new_overlay IMAGE: prints the path of a disk that starts out as that.
new_overlay() {
	qemu-img create -q -f qcow2 -F raw -b "$1" "$BATS_FILE_TMPDIR/disk.qcow2"
	echo "$BATS_FILE_TMPDIR/disk.qcow2"
}

real() {
	inside "${@:1:$#-1}" ". /opt/textpoke/workloads.sh; ${*: -1}"
}

# Leaves in test.json all that the daemon has recorded since the last call, in this boot.
fetch_history() {
	local seen=$TEXTPOKE_VM/seen-until now since=()
	[ ! "$seen" -nt "$TEXTPOKE_VM/name" ] || since=(--since "$(<"$seen")")
	now=$(inside 'testkit_says now; testkit key1 2')
	echo "$now" >"$seen"
	for _ in {1..60}; do
		sleep 1
		real same_daemon || return
		rm -rf textpoke
		guest get /var/lib/textpoke .
		textpoke log --json "${since[@]}" textpoke >test.json 2>log.err || { cat log.err && return 1; }
		! grep testkit_key1 test.json | jq -se --argjson now "$now" \
			'any(.cause == "testkit_key1" and (.time | tonumber) > $now)' >/dev/null || return 0
	done
	echo "the daemon has not recorded the key that was flipped at $now"
	return 1
}

# Lists every kind of offender, where "none" would stop at five of the first kind.
all_have_causes() {
	jq -nr "$definitions
		[inputs | select(.type != \"lost\" and (.mechanism == \"other\" or .cause == null))]
		| group_by(.op)[] | select(($excused) | not)[]
		| [.mechanism, .action, .type, .kind, .comm, function]
		| map(. // \"-\") | join(\" \")" test.json | sort | uniq -c | sort -rn >causeless
	((PIPESTATUS[0] == 0)) || return
	[ ! -s causeless ] || { echo "changes with no cause:" && head -n 30 causeless && return 1; }
}

# workload [NAME=VALUE]... SCRIPT: leaves its output in "said", and its changes in test.json.
workload() {
	local status=0
	: >guest-in-doubt
	real "${@:1:$#-1}" 'rm -f snapshots; snapshot start'$'\n'"${*: -1}"$'\n''snapshot end' >said || status=$?
	cat said
	expect $status = 0
	fetch_history
	rm guest-in-doubt
	all_explained || status=1
	all_have_causes || status=1
	return $status
}

# said REGEX...: each matches a line of the workload's output.
said() {
	local pattern
	for pattern; do
		grep -qE -e "$pattern" said || { echo "the workload never said '$pattern'" && return 1; }
	done
}

# programs_named NAME...: the journal saw each of these BPF programs loaded.
programs_named() {
	local name
	for name; do
		some ".type == \"region_add\" and .kind == \"bpf_prog\" and (.name | endswith(\"$name\"))" || return
	done
}

# perf_records_bpftrace: textpoke's perf, around a bpftrace that perf sees at work.
perf_records_bpftrace() {
	workload 'textpoke perf record -q -B -a -e cpu-clock -F 20 -- bpftrace -e "
			kprobe:vfs_read { @reads = count(); }
			tracepoint:sched:sched_switch { @switches = count(); }" -c "/bin/sh $(activity)" 2>&1
		perf script --show-text-poke-events -F comm,ip,sym >script
		echo "pokes of vfs_read: $(grep -c "TEXT_POKE.* vfs_read" script)"
		echo "samples of bpftrace: $(grep -v PERF_RECORD script | grep -c "^ *bpftrace ")"'
	said '^@reads: [1-9]' '^@switches: [1-9]' 'changes kept in textpoke.journal, 0 lost' \
		'^pokes of vfs_read: [1-9]' '^samples of bpftrace: [1-9]'
	some '.comm == "bpftrace" and .kind == "bpf_prog"' 2
	some '.comm == "bpftrace" and function == "vfs_read"'
}

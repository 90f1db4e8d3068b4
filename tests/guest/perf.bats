#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# The guest's own perf records, and reads what textpoke has merged.

load lib

# Makes 140 changes, as perf's command.
flip='sh -c "echo key70 2 >/proc/testkit"'

needs_option() {
	inside "perf record -h 2>&1 | grep -q -e '$1'" || skip "this perf has no $1"
}

# What perf shows of a recording, in the file "text".
show() {
	inside "perf script --ns --show-text-poke-events --show-lost-events -i $1 >text"
	guest get text .
}

# The time and address of each change that perf showed, and of each in test.json.
shown() {
	sed -nE 's/.* ([1-9][0-9]*\.[0-9]+): PERF_RECORD_TEXT_POKE ([0-9a-f]+) .*/\1 0x\2/p' text
}

logged() {
	jq -r 'select(.type == "poke") | "\(.time) \(.addr)"' test.json
}

flips_shown() {
	grep -cE ' [1-9][0-9]*\.[0-9]+: PERF_RECORD_TEXT_POKE .* testkit_seventy_sites\+' text
}

# merged RECORD-COMMAND: has it leave "raw" under a recorder, and checks "out" against that.
merged() {
	record "$1"
	inside 'textpoke merge test.journal -i raw -o out
		for name in raw out; do perf script -i $name -F tid,time,ip >$name.samples; done
		test -s raw.samples
		cmp raw.samples out.samples'
	guest get raw out .
	if [ -d raw ]; then
		preserved raw/data out/data
		diff -r -x data raw out
	else
		preserved raw out
	fi
	show out
	expect "$(flips_shown)" = 140
}

# mode OPTION...
mode() {
	merged "perf record -q -N -o raw -e cpu-clock -F 200 $* -- $flip"
}

# bats test_tags=short
@test "perf record: perf shows each change once, among its samples" {
	inside "textpoke perf record -q -B -a -e cpu-clock -F 200 -o perf.data -- $flip 2>said"'
		says said "changes kept in textpoke.journal, 0 lost"
		mv textpoke.journal test.journal'
	fetch test
	show perf.data
	diff <(logged) <(shown)
	expect "$(flips_shown)" = 140
	expect "$(grep -c ' cpu-clock' text)" -gt 0
}

@test "merge: several events, tracepoints, call graphs and another clock" {
	mode -a -g -k monotonic_raw -e sched:sched_process_exec -e sched:sched_process_exit
	# Each change lies within the life of the shell that made it.
	sed -i -n '/^ *sh .* sched:sched_process_exec/,/^ *sh .* sched:sched_process_exit/p' text
	expect "$(flips_shown)" = 140
}

# Run by root on the same kernel, perf reads /proc/kcore, whose one map covers all such code.
@test "perf names samples in a slot, a trampoline and a module loaded midway" {
	inside '
		rmmod testkit
		echo vfs_read >$tracing/set_ftrace_filter
		export -f probe_body tracer
		export kit tracing
		textpoke perf record -q -B -a -g -e cpu-clock -F 1000 -o perf.data -- bash -ec "
			insmod $kit/testkit.ko
			echo key1 1000 >/proc/testkit
			rmmod testkit
			probe_body vfs_write >probed
			tracer function
			sleep 0.5
			dd if=/bin/bash of=/var/tmp/on-ext4 bs=1 count=10000 status=none
			dd if=/bin/bash of=/dev/null bs=1 count=150000 status=none" || failed=1
		tracer nop
		: >$tracing/set_ftrace_filter
		perf script -i perf.data -F ip,sym >text
		[ -z "${failed-}" ]'
	guest get text probed .
	echo "# samples: $(grep -oE ' (testkit_write$|ext4_|optinsn-|ftrace_trampoline)' text | sort | uniq -c | xargs)" >&3
	grep -q ' testkit_write$' text
	# A module from before keeps its names, around the holes that the others need.
	grep -q ' ext4_' text
	if has optimised-probes; then
		grep -q " optinsn-$(<probed)$" text
		grep -q ' ftrace_trampoline' text
	fi
}

# mnemonics SYMBOL FILE: its address, and then its instructions, from perf annotate or objdump.
mnemonics() {
	awk -v title="<$1>:" '/Percent/ { inside = 0 }
		$NF == title { inside = 1; print $(NF - 1) }
		inside && match($0, /[0-9a-f]:[ \t]+[a-z0-9]+/) {
			split(substr($0, RSTART, RLENGTH), words); print words[2] }' "$2"
}

# bats test_tags=full
@test "perf annotates a module loaded midway, a slot, a trampoline and a BPF program" {
	[[ ${LONG-} || $GUEST = trixie-backports ]] || skip 'one kernel will do, but for the long tests'
	needs bpf-trampolines
	record 'rmmod testkit
		export -f probe_body
		export kit tracing
		perf record -q -N -e cpu-clock:k -F 200 -o raw -- bash -ec "
			insmod $kit/testkit.ko
			probe_body vfs_write >probed
			bpf-load fentry hot bash -c \"read -r _ now </proc/testkit; echo \\\$now >now
				dd if=/dev/zero of=/dev/null bs=1 count=10000 status=none\"
			rmmod testkit"'
	guest get raw now .
	textpoke image test.journal --at "$(<now)" -o kernel.elf
	local pattern name addr size addrs=() dsos='[testkit],[ext4]'
	for pattern in vfs_read ext4_llseek testkit_write 'insn-vfs_write+.*' \
		'bpf_trampoline_.*' 'bpf_prog_.*_hot'; do
		read -r addr size _ name < <(nm -S kernel.elf | grep " $pattern$")
		objdump -d --no-show-raw-insn --start-address="0x$addr" \
			--stop-address="$(printf %#x $((0x$addr + 0x$size)))" kernel.elf >"$name.expected"
		addrs+=("$addr")
		dsos+=,${name//-/_}
	done
	aim raw "$(<now)" "${addrs[@]}"
	guest put raw /tmp
	inside "dsos=$dsos" 'export HOME=/tmp
		textpoke merge test.journal -i raw -o out
		perf script -f -i out -F ip,sym >text
		perf annotate -f --stdio -i out vfs_read >annotated
		perf annotate -f --stdio -i out --dsos "$dsos" >>annotated
		perf report -f --stdio -i out --dsos "[testkit]" >report'
	guest get out text annotated report .
	preserved raw out
	grep -qw testkit_write report
	expect "$(grep -c unknown text)" = 0
	for name in *.expected; do
		expect "$(mnemonics "${name%.*}" "$name" | wc -l)" -gt 2
		diff <(mnemonics "${name%.*}" "$name") <(mnemonics "${name%.*}" annotated)
	done
}

# bats test_tags=once
@test "perf record: a failure leaves the journals alone, and links stay links" {
	inside 'echo earlier >real.journal; echo older >real.journal.old
		ln -s real.journal textpoke.journal
		textpoke perf record -e no-such-event true 2>/dev/null && exit 1
		[ "$(cat real.journal real.journal.old; echo textpoke*)" = "earlier
older
textpoke.journal" ]
		ln -s real.data link.data
		textpoke perf --no-pager record -q -B -e cpu-clock -o link.data true 2>said
		says said "added"
		[[ -L link.data && -L textpoke.journal && $(<real.journal.old) = earlier ]]
		textpoke record true
		[ -L textpoke.journal ]
		textpoke log real.journal.old'
}

# bats test_tags=once
@test "perf record: passes on status and signals, and a failed merge loses nothing" {
	run -3 inside 'textpoke perf record -q -B -e cpu-clock -o a.data -- sh -c "exit 3"'
	inside '
		spawn wrapper textpoke perf record -q -B -a -e cpu-clock -F 20 -ob.data -- \
			sh -c "echo key70 2 >/proc/testkit; : >ready; exec sleep 1000"
		await_job wrapper test -e ready
		end_job wrapper TERM || [ $? = 143 ]'
	show b.data
	expect "$(flips_shown)" = 140
	run -2 inside "textpoke perf record -q -B -e cpu-clock --per-thread -o c.data -- $flip"
	[[ $output = *"no timestamps"*"c.data is as perf left it"*textpoke.journal* ]]
	inside 'perf evlist -i c.data; textpoke log | grep -q testkit_key70'
}

# bats test_tags=once
@test "perf record: two that start at once, in one directory, keep a journal each" {
	inside 'for name in a b; do
			spawn $name textpoke perf record -q -B -a -e cpu-clock -F 20 -o $name.data -- \
				sh -c ": >$name.ready; until [ -e go ]; do sleep 0.5; done"
		done
		await_job a test -e a.ready; await_job b test -e b.ready
		testkit key70 1; : >go
		wait "$(<a.pid)"; wait "$(<b.pid)"
		set -- textpoke*.journal
		[ $# = 2 ]'
	for name in a b; do
		show $name.data
		expect "$(flips_shown)" = 70
	done
}

# bats test_tags=long
@test "merge: a per-task recording gets what another task changed, and its name" {
	merged 'mkfifo go finished
		(read -r <go; as_task outsider testkit key70 2; echo >finished) &
		perf record -q -N -o raw -e cpu-clock -- sh -c "echo >go; read -r _ <finished"'
	expect "$(grep -c '^ *outsider .*TEXT_POKE' text)" = 140
}

# bats test_tags=long
@test "merge: --per-thread with -T" {
	mode --per-thread -T
}

# bats test_tags=long
@test "merge: -z" {
	inside 'perf version --build-options | grep -q "zstd: \[ *on"' || skip "this perf has no zstd"
	mode -a -z -m 8
}

# bats test_tags=long
@test "merge: --kcore, where the kernel's own events are not added again" {
	mode -a --kcore
}

# bats test_tags=long
@test "merge: --threads" {
	needs_option --threads
	mode -a --threads
}

# bats test_tags=long
@test "merge: --overwrite" {
	mode -a --overwrite
}

# bats test_tags=long
@test "merge: the form of a pipe, with tracepoints" {
	merged "perf record -q -a -o - -e cpu-clock -F 200 -e sched:sched_switch -- $flip >raw"
}

# bats test_tags=long
@test "pipes: through the wrapper, and from a file into perf" {
	inside "textpoke perf record -q -a -e cpu-clock -F 200 -- $flip |
		perf script -i - --show-text-poke-events >text"
	guest get text .
	expect "$(flips_shown)" = 140
	record "perf record -q -N -a -o raw -e sched:sched_switch -- $flip"
	inside 'textpoke merge test.journal -i raw -o - | perf script -i - --show-text-poke-events >text'
	guest get text .
	expect "$(flips_shown)" = 140
	grep -q 'sched_switch: .*prev_comm\|sched_switch: .*==>' text
}

# bats test_tags=long
@test "perf record: each file of --switch-output gets the changes of its own time" {
	inside '
		mkfifo go
		spawn wrapper textpoke perf record -B -a -e cpu-clock -F 200 --switch-output -o part -- \
			sh -c "echo key70 2 >/proc/testkit; : >first; read -r _ <go; echo key70 1 >/proc/testkit"
		await_job wrapper test -e first
		signal wrapper USR2
		await_job wrapper says wrapper.err "Dump part."
		echo >go
		wait "$(<wrapper.pid)"
		set -- part.*
		[ $# = 2 ]
		mv "$1" one
		mv "$2" two'
	show one
	expect "$(flips_shown)" = 140
	show two
	expect "$(flips_shown)" = 70
}

# bats test_tags=long
@test "merge: with no argument, from a daemon that has been idle since before perf" {
	inside '
		start_daemon /var/lib/textpoke
		testkit key70 1
		perf record -q -B -a -e cpu-clock -F 200 -o raw -- true
		textpoke merge -i raw -o out
		end_job daemon
		rm -r /var/lib/textpoke'
	show out
	expect "$(flips_shown)" = 0
	expect "$(grep -c ' 0\.0*: PERF_RECORD_TEXT_POKE .* testkit_seventy_sites+' text)" = 70
}

# bats test_tags=long
@test "merge: what perf inject makes of a pipe" {
	merged "perf record -q -a -o - -e cpu-clock -F 200 -- $flip | perf inject -o raw"
}

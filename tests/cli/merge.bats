#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2154 # bats sets $stderr.

bats_require_minimum_version 1.5.0

setup_file() {
	local top=$BATS_TEST_DIRNAME/../..
	make -s -C "$top" reader build/synth build/forge
	PATH=$top/build:$PATH
	synth --sites 5000 "$BATS_FILE_TMPDIR/journal"
}

setup() {
	mkdir "$BATS_TEST_TMPDIR/work" && cd "$BATS_TEST_TMPDIR/work" || return
	cp "$BATS_FILE_TMPDIR/journal" .
	forge in 101 104
}

samples() {
	perf script -i "$1" -F tid,time,ip 2>/dev/null | cksum
}

# The time and address of each change to existing code.
changes() {
	perf script -i "$1" --ns --show-text-poke-events 2>/dev/null |
		sed -nE 's/.* ([0-9]+\.[0-9]+): PERF_RECORD_TEXT_POKE ([0-9a-f]+) .*old len [1-9].*/\1 0x\2/p' |
		grep -v '^0\.'
}

logged() {
	textpoke log --json "$@" | jq -r 'select(.type == "poke" and .old != "") | "\(.time) \(.addr)"'
}

# refused TEXT ARGUMENT...: and nothing has changed in this directory.
refused() {
	local before
	before=$(find . -type f -exec cksum {} + && ls -A)
	run -2 --separate-stderr textpoke merge "${@:2}"
	[[ $stderr = *"$1"* ]]
	[ "$(find . -type f -exec cksum {} + && ls -A)" = "$before" ]
}

@test "merge: perf shows the changes of the recording's time, and its samples" {
	textpoke merge journal -i in -o out
	[ "$(changes out | wc -l)" -gt 100 ]
	diff <(changes out) <(logged --since 101 --until 104 journal)
	[ "$(samples out)" = "$(samples in)" ]
	[ "$(stat -c %a out)" = 600 ]
}

@test "merge: without -i, the changes stand alone, with their tasks' names" {
	textpoke merge journal -o out
	diff <(changes out) <(logged journal)
	perf script -i out --show-text-poke-events | grep -q 'sysctl .*412 .*TEXT_POKE'
	textpoke merge journal --since 102 --until 103 -o part
	diff <(changes part) <(logged --since 102 --until 103 journal)
}

@test "merge: pipes in and out, and a file into a pipe" {
	forge --pipe --compressed piped 101 104
	textpoke merge journal -i in -o out
	diff <(changes out) <(textpoke merge journal -i - -o - <piped | changes -)
	diff <(changes out) <(textpoke merge journal -i <(cat in) -o - | changes -)
	[ "$(textpoke merge journal -i in -o /dev/stdout | samples -)" = "$(samples in)" ]
}

@test "merge: Ctrl-C ends the writer of a pipe, and the merge goes on" {
	forge --pipe --samples 30000 piped 101 104
	mkfifo fifo
	env --default-signal=INT textpoke merge journal -i - -o out <fifo &
	{
		# It is more than a pipe holds, so the merge is reading by the end.
		cat piped
		kill -INT $!
	} >fifo
	wait $!
	[ "$(samples out)" = "$(samples piped)" ]
}

@test "merge: a second merge adds nothing, and the old output is kept" {
	textpoke merge journal -i in -o out
	run -0 textpoke merge journal -i out -o out
	[[ $output = *"nothing was added"* ]]
	cmp out out.old
}

@test "merge: a directory keeps all that perf put there" {
	mkdir -p dir/kcore_dir
	mv in dir/data
	echo code >dir/kcore_dir/kcore
	textpoke merge journal -i dir/ -o out/
	diff -r dir/kcore_dir out/kcore_dir
	[ "$(changes out/data | wc -l)" -gt 100 ]
	textpoke merge journal -i dir -o out
	textpoke merge journal -i dir -o out
	diff -r out out.old
	refused 'a pipe cannot carry' journal -i dir -o -
}

@test "merge: perf reports a loss" {
	synth --gap lossy
	run -0 textpoke merge lossy -o out
	[[ $output = *"1 gap"* ]]
	perf script -i out --show-lost-events | grep -q 'PERF_RECORD_LOST lost 7'
}

@test "merge: finds the boot in the daemon's directory" {
	synth --cap 16M --seed 1 --sites 5000 history
	synth --cap 16M --seed 2 --sites 1 history
	textpoke merge history -i in -o out
	diff <(changes out) <(logged --since 101 --until 104 journal)
	refused 'does not cover' history --boot 0 -i in -o other
	forge early 1 2
	refused 'does not cover' history -i early -o other
}

@test "merge: a refusal names its cause, and leaves all as it was" {
	echo earlier >out
	forge --untimed untimed 101 104
	refused 'record with -T' journal -i untimed -o out
	head -c 5000 in >short
	refused truncated journal -i short -o out
	forge --pipe piped 101 104
	truncate -s -12 piped
	refused truncated journal -i piped -o out
	refused 'not a perf recording' journal -i journal -o out
	refused 'cannot open absent' journal -i absent -o out
	refused 'is a directory' journal -i in -o ..
	cp in out.old
	refused 'would replace the input' journal -i out.old -o out
	refused 'with -o' journal -i in
}

@test "merge: a full disk leaves no partial output" {
	forge --samples 100000 large 101 104
	ulimit -f 2000
	refused 'cannot write out: File too large' journal -i large -o out
}

@test "merge: for CoreSight, prints commands that decode each stretch" {
	synth --arm64 --workload flip --sites 20 'a journal'
	forge --coresight etm 100.3 100.9
	refused 'a CoreSight recording cannot be merged' 'a journal' -i etm -o out
	local flips commands=$stderr
	flips=$(logged --since 100.3 --until 100.9 'a journal' | wc -l)
	[ "$(grep -c '^  perf script -i etm --vmlinux kernel-[0-9]*.elf --time ' <<<"$commands")" = $((flips + 1)) ]
	grep '^  textpoke image' <<<"$commands" | bash -e
	# The one site goes back and forth.
	run -1 cmp -s kernel-1.elf kernel-2.elf
	cmp kernel-1.elf kernel-3.elf
	# The stretches hold each sample once.
	forge plain 100.3 100.9
	sed -n 's/^  perf script -i etm/perf script -i plain/p' <<<"$commands" | bash -e >decoded
	[ "$(wc -l <decoded)" = 3000 ]
}

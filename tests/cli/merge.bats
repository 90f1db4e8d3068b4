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
	export HOME=$BATS_TEST_TMPDIR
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

@test "merge: CoreSight gets the code that did not change, and a command for one instant" {
	synth --arm64 --workload flip --sites 20 'a journal'
	forge --coresight etm 100.3 100.9
	run -0 --separate-stderr textpoke merge 'a journal' -i etm -o out
	[[ $stderr = *'only the code that did not change was added'* ]]
	[[ $stderr =~ nothing\ changed\ from\ ([0-9.]+)\ to\ ([0-9.]+): ]]
	[ -z "$(logged --since "${BASH_REMATCH[1]}" --until "${BASH_REMATCH[2]}" 'a journal')" ]
	[ -n "$(logged --since 100.3 --until 100.9 'a journal')" ]
	grep '^  textpoke merge' <<<"$stderr" | bash -e
	[ "$(stat -c %s instant.data)" -gt "$(stat -c %s out)" ]
}

# The last bytes that a recording gives to an address.
last_bytes() {
	perf script -i "$1" --show-text-poke-events 2>/dev/null |
		grep -A 2 "TEXT_POKE ${2#0x} " | sed -n 's/^ *New bytes: *//p' | tail -n 1 | tr -d ' '
}

@test "merge: --at gives all of a recording the code of one instant" {
	synth --workload flip --sites 20 flips
	forge short 100.3 100.9
	textpoke merge flips -i short -o merged
	local time addr new count=0
	while read -r time addr new; do
		textpoke merge flips -N -i short --at "$time" -o out
		[ -z "$(changes out)" ]
		[ "$(last_bytes out "$addr")" = "$new" ]
		textpoke merge flips -i merged --at "$time" -o again
		[ "$(last_bytes again "$addr")" = "$new" ]
		count=$((count + 1))
	done < <(textpoke log --json flips | jq -r '"\(.time) \(.addr) \(.new)"' | sed -n '1,2p;9,10p')
	[ $count = 4 ]
	refused 'outside the history' flips -i short --at 5 -o out
	refused 'one instant' flips --at 100.5 --since 100.4 -o out
}

@test "merge: a host may be renamed, but then its modules must be where they were" {
	forge --host renamed other 101 104
	run -0 textpoke merge journal -i other -o out
	[[ $output = *'the host is renamed in other and synth in the journal'* ]]
	diff <(changes out) <(logged --since 101 --until 104 journal)
	forge --host elsewhere --module 0xffffffffc0f00000:4096:xfs far 101 104
	refused 'another machine' journal -i far -o out
}

@test "merge: of boots that all fit, takes the one of the file's date, or else asks" {
	synth --cap 16M --seed 1 --sites 5000 history
	synth --cap 16M --seed 2 --sites 5000 history
	refused 'fits several boots' history -i in -o out
	[[ $stderr = *'  0  b007'*2,*' -1  b007'*1,* ]]
	textpoke merge history --boot -1 -i in -o out
	diff <(changes out) <(logged --since 101 --until 104 journal)
	touch -d '2026-01-01 00:01:45 UTC' in
	run -0 textpoke merge history -i in -o out
	[[ $output = *'to be from boot b007'*'2, recorded at '* ]]
}

@test "merge: writes where a link leads, and leaves the link" {
	mkdir elsewhere
	ln -s elsewhere/real link
	textpoke merge journal -i in -o link
	textpoke merge journal -i in -o link
	[ -L link ]
	cmp elsewhere/real elsewhere/real.old
	# As /dev/stdout is, which must not be put at risk.
	ln -s /proc/self/fd/1 stdout
	textpoke merge journal -i in -o stdout >redirected
	[ -L stdout ]
	cmp redirected elsewhere/real
	ln -s loop loop
	refused 'cannot follow the link loop' journal -i in -o loop
}

@test "merge: takes the made-up times of --off-cpu for none" {
	forge --off-cpu off 101 104
	textpoke merge journal -i off -o out
	diff <(changes out) <(logged --since 101 --until 104 journal)
	[ "$(samples out)" = "$(samples off)" ]
}

@test "merge: takes events that follow the data, as perf inject leaves them" {
	forge --injected last 101 104
	forge first 101 104
	textpoke merge journal -i last -o last.out
	textpoke merge journal -i first -o first.out
	diff <(perf evlist -v -i last.out) <(perf evlist -v -i first)
	diff <(changes last.out) <(changes first.out)
	[ "$(changes last.out | wc -l)" -gt 100 ]
}

@test "merge: a file that goes into a pipe keeps its events' names and its build ids" {
	forge --event cycles:P named 101 104
	[ "$(textpoke merge journal -i named -o - | perf script -i - | grep -c ' cycles:P: ')" = 3000 ]
	textpoke merge journal -i named -o - | perf script -v -i - 2>&1 >/dev/null |
		grep -q "build id event received for .kernel.kallsyms.: $(perf buildid-list -i named | cut -c -40)"
}

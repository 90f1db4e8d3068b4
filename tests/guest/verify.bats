# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# The journal against the live kernel: verify, and image beside /proc/kcore.

load lib

# bats test_tags=attach,full
@test "verify raises no false alarm under constant patching" {
	local runs
	runs=$(count 3 200 bullseye)
	TEXTPOKE_TIMEOUT=$((300 + 20 * runs)) record runs="$runs" '
		keep_doing patcher eval "patch_a_little; nap 0.05"
		for ((run = 0; run < runs; run++)); do textpoke verify test.journal >verdict 2>&1 ||
			{ echo "run $run:"; cat verdict; exit 1; }
		done
		stop_doing patcher'
	nothing_lost test.json
	expect "$(events '.cause == "testkit_key70"')" -ge $((runs * 140))
}

@test "verify names the function of a stray byte in core text, a module and a BPF program" {
	record '
		mkfifo release
		spawn program bpf-load plain victim cat release
		await_job program test -s program.out
		snapshot pages
		victims=$(awk "\$3 ~ /^(kernel_halt|testkit_spare|bpf_prog_.*_victim)\$/ { print \$1 }" /proc/kallsyms)
		invert() { for victim in $victims; do testkit stray "$(printf %x $((0x$victim + 12)))"; done; }

		invert
		textpoke verify test.journal >found || echo $? >status
		invert
		textpoke verify test.journal
		: >release'
	guest get found status .
	cat found
	expect "$(<status)" = 1
	grep kernel_halt+0x found
	grep testkit_spare+0x found
	grep victim+0x found
}

# bats test_tags=once
@test "verify lists a stray write that a resync accepted, and still succeeds" {
	run -0 inside 'start_recording test --buffer 64K
		snapshot pages
		signal test STOP
		testkit key70 400; testkit stray "$(testkit_says spare)"
		signal test CONT
		textpoke verify test.journal'
	[[ $output = *testkit_spare* ]]
}

# bats test_tags=once
@test "a finding is in the log, outlasts a restart and a loss, and ends when it is accepted" {
	inside 'exits() { local status=0; textpoke "${@:2}" history >out || status=$?; cat out; [ $status = $1 ]; }
		start_daemon history --buffer 64K
		snapshot pages; testkit stray "$(testkit_says spare)"
		exits 1 verify
		end_job daemon KILL || :
		await says /sys/module/textpoke/refcnt 0
		start_daemon history --buffer 64K
		signal daemon STOP; testkit key70 400; signal daemon CONT
		exits 1 verify --json; cp out found.json
		exits 1 status --json; cp out status.json
		exits 0 status --prometheus; cp out metrics
		exits 0 verify --accept; cp out accepted
		exits 0 status
		textpoke log history >log
		end_job daemon KILL || :
		testkit stray "$(testkit_says spare)"'
	guest get found.json status.json metrics accepted log .
	expect "$(jq -r 'select(.type == "finding") | "\(.symbol) \(.size)"' found.json)" = 'testkit_spare 1'
	expect "$(jq -r 'select(.type == "verdict").unexplained' found.json)" = 1
	expect "$(jq -c '[.up, .recording, .unexplained, .diagnoses[].cause]' status.json)" = \
		'[true,true,1,"unexplained"]'
	grep -x 'textpoke_verify_unexplained_changes 1' metrics
	grep -x 'textpoke_problem{cause="unexplained"} 1' metrics
	grep '0 unexplained changes, 1 accepted now' accepted
	# The flips may leave a difference, but our own restart is nobody's change.
	run -1 grep -E 'kprobe|trampoline|textpoke' accepted
	expect "$(grep -oE 'lost  [a-z_]+|unexplained  [a-z]+' log | xargs)" = \
		'unexplained found lost not_running lost overflow unexplained accepted'
}

# bats test_tags=once
@test "status exits 2 and shows the lag while the daemon is frozen, and verify once it is dead" {
	run -2 inside 'start_daemon history; signal daemon STOP; testkit key1 1
		textpoke status --prometheus history >metrics & metrics=$!
		textpoke status --json history >status.json & json=$!
		textpoke status history || status=$?
		wait $metrics $json || :; exit $status'
	[[ $output =~ lag\ +[0-9]+\ second && $output = *"fallen behind"* && $output != *"to now"* ]]
	[[ $output =~ of\ 256.0\ MiB.*will\ last ]]
	guest get metrics status.json .
	grep -x 'textpoke_up 0' metrics
	grep -x 'textpoke_daemon_recording 0' metrics
	grep -x "textpoke_history_max_bytes $((256 << 20))" metrics
	grep -xE 'textpoke_history_retention_seconds ([1-9][0-9]*|\+Inf)' metrics
	awk '$1 == "textpoke_history_lag_seconds" { lag = $2 } END { exit !(lag > 0) }' metrics
	jq -e '(.lag | tonumber) > 0 and has("lasts") and (.up or .recording | not)' status.json

	# Nothing has recorded that flip, so nobody can say that it is unexplained.
	run -2 inside 'signal daemon KILL; await says /sys/module/textpoke/refcnt 0; textpoke verify history'
	[[ $output = *"since the daemon stopped"* ]]
}

# bats test_tags=attach,core
@test "verify overlooks the leaving of the taps, after the journal ended" {
	inside 'textpoke record -- true; textpoke verify'
}

# bats test_tags=once
@test "verify reports code that came after the journal ended" {
	# The consumer keeps the taps' trampolines, whose pages the module would take.
	run -1 inside 'device hold sh -ec "textpoke record -- true; insmod $kit/passenger.ko
		textpoke verify >found 2>&1 || echo \$? >status"; cat found; exit "$(<status)"'
	[[ $output =~ unexplained\ (executable\ region|change\ at) ]]
}

@test "image equals copies of /proc/kcore, with what was there before the recording" {
	local name
	inside '
		copy() {
			snapshot $1
			testkit_says settled >$1.time
			testkit_says range >$1.ranges
			elf-read /proc/kcore <$1.ranges >$1.kcore
		}
		testkit probe optimised; testkit tracer 1; insmod $kit/passenger.ko
		bpf-load socket old bpf-load plain old bash -ec ". $kit/inside.sh; $(declare -f copy)
			start_recording test
			copy before
			rmmod passenger; testkit unprobe optimised; testkit tracer 1
			patch_a_little; testkit probe plain; testkit tracer 1; insmod $kit/passenger.ko
			copy after
			rmmod passenger; testkit key70 1
			end_job test"'
	guest get test.journal {before,after}.{time,ranges,kcore} .
	for name in before after; do
		textpoke image --at "$(<$name.time)" -o $name.elf test.journal
		elf-read $name.elf <$name.ranges | cmp - $name.kcore
	done
	run -1 cmp -s before.kcore after.kcore
}

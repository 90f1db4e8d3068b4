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

# bats test_tags=attach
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

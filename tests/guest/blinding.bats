# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# Switches and probes that could stop the taps.  A gap is allowed; a silent one is not.

load lib

never_silent() {
	local step from to losses
	ATTACH=$1 inside load
	record optimiser="$(has optimised-probes && echo y)" '
		# The key ends as it began, so that no comparison afterwards could find it.
		step() {
			local from=$(testkit_says now)
			testkit key70 2; testkit tracer 1; bpf-load plain unseen >/dev/null
			echo "$1 $from $(testkit_says now)" >>steps
		}
		switched_off() {
			knob "$2" 0 2>/dev/null || : "the kernel may refuse"
			step "$1"
			echo 1 >"$2"
			snapshot "$1"
		}
		snapshot start
		switched_off kprobes /sys/kernel/debug/kprobes/enabled
		switched_off ftrace /proc/sys/kernel/ftrace_enabled
		[ ! "$optimiser" ] || switched_off optimisation /proc/sys/debug/kprobes-optimization

		device taps >taps
		# Tracefs refuses the few functions that ftrace cannot trace.
		while read -r tap _; do
			echo "p:test/in_${tap%%.*} $tap" >>$tracing/kprobe_events || echo "not $tap"
		done <taps
		[ $((2 * $(wc -l <$tracing/kprobe_events))) -gt "$(wc -l <taps)" ]
		read -r tap _ <taps
		echo "r:test/out $tap" >>$tracing/kprobe_events
		echo 1 >$tracing/events/test/enable
		step probes
		remove_probes; snapshot probes

		step afterwards; snapshot afterwards
		textpoke verify test.journal'
	guest get snapshots steps .
	unexplained snapshots <test.json | tee explained
	while read -r step from to; do
		local during="(.time | tonumber) >= $from and (.since // .time | tonumber) <= $to"
		losses=$(events ".type == \"lost\" and $during")
		if [[ $step = afterwards || $losses = 0 ]]; then
			grep "^$step: .* 0 unexplained" explained
			expect "$(events ".cause == \"testkit_key70\" and $during")" = 140
		fi
		# A missed probe may happen to cover the same time.
		[[ $1.$step != kprobe.kprobes ]] ||
			expect "$(events ".reason == \"disarmed\" and $during")" -gt 0
	done <steps
	expect "$(wc -l <steps)" -ge 4
}

@test "nothing blinds the taps in silence, attached by ftrace" {
	never_silent ''
}

@test "nothing blinds the taps in silence, attached by kprobes" {
	never_silent kprobe
}

# bats test_tags=once
@test "an interrupt that frees memory within somebody's kprobe is no loss" {
	ATTACH=kprobe inside load
	# The stacks of tasks that have ended are freed from RCU's callbacks.
	record 'printf "%s\n" "p:test/in vfs_read" "r:test/out vfs_write" >>$tracing/kprobe_events
		echo 1 >$tracing/events/test/enable
		keep_doing reader dd if=/dev/zero of=/dev/null bs=1 count=20000 status=none
		keep_doing forker eval "for _ in {1..8}; do : & done; wait"
		nap 8
		stop_doing reader; stop_doing forker; remove_probes'
	nothing_lost test.json
}

@test "while kprobes are switched off, ftrace's sites and trampolines are still ftrace's" {
	needs int3-batches
	record 'knob /sys/kernel/debug/kprobes/enabled 0
		as_task callback testkit tracer 2
		echo 1 >/sys/kernel/debug/kprobes/enabled'
	nothing_lost test.json
	expect "$(events '.comm == "callback" and .type == "region_add" and .kind == "trampoline"')" = 1
	none '.comm == "callback" and .mechanism != "ftrace"'
}

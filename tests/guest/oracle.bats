# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# Batches of sites, beside the kernel's own PERF_RECORD_TEXT_POKE and the INT3 window.

load lib

# agrees_with_the_kernel ATTACH NARROW
agrees_with_the_kernel() {
	needs int3-batches
	ATTACH=$1 inside load
	record narrow="$2" '[ ! "$narrow" ] || narrow_tracers
		oracle bash -ec ". $kit/inside.sh
		testkit key1 3; testkit key70 3; testkit call 3
		knob /proc/sys/kernel/sched_schedstats 1
		knob $tracing/events/sched/enable 1; echo 0 >$tracing/events/sched/enable
		tracer function; tracer function_graph; tracer nop
		mkdir $tracing/instances/test
		narrow_tracers $tracing/instances/test
		tracer function $tracing/instances/test; rmdir $tracing/instances/test" >kernel'
	guest get kernel .
	expect "$(wc -l <kernel)" -gt "$([ "$2" ] && echo 2000 || echo 100000)"

	# Each of the kernel's pokes occurs as often in the journal, no more and no less.
	jq -r 'if .type == "poke" and .mechanism != "resync" then "\(.addr) \(.old) \(.new)"
		elif .type | startswith("region") then empty else error("a loss: \(.)") end' test.json >ours
	awk 'NR == FNR { kernel[$0]++; next } { ours[$0]++ }
		END { for (poke in kernel) if (ours[poke] != kernel[poke] && bad++ < 10)
			print poke ": " kernel[poke] " times, but in the journal " ours[poke] + 0
		exit bad > 0 }' kernel ours
}

@test "each poke that the kernel reports is in the journal once, attached by ftrace" {
	agrees_with_the_kernel '' ''
}

# bats test_tags=full,short
@test "each poke that the kernel reports is in the journal once, attached by kprobes" {
	agrees_with_the_kernel kprobe "$([ "${LONG-}" ] || echo y)"
}

# bats test_tags=attach
@test "a poke's time lies inside its INT3 window" {
	needs int3-batches
	record 'for _ in 1 2 3 4; do
			testkit watch 0; testkit key1 1; testkit unwatch
			testkit_says window
		done >windows'
	guest get windows .
	jq -r 'select(.cause == "testkit_key1").time' test.json | paste -d ' ' windows - | tr -d . >stamps
	cat stamps
	expect "$(awk 'NF == 3 && 0 < $1 && $1 <= $3 && $3 <= $2' stamps | wc -l)" = 4
	expect "$(wc -l <stamps)" = 4
}

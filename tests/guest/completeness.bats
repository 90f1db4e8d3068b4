# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# Each step ends with a snapshot of the executable pages, found in the page
# tables.  The log's pokes must turn each snapshot into the next.
# bats file_tags=attach

load lib

# bats test_tags=core
@test "keys, static calls, tracepoints, CPU hotplug and a livepatch leave no byte unexplained" {
	record livepatch="$(has livepatch && echo y)" '
		snapshot start
		testkit key1 1; testkit key70 3; knob /proc/sys/kernel/sched_schedstats 1
		snapshot keys
		testkit call 3
		snapshot calls
		knob $tracing/events/sched/enable 1; snapshot tracepoints on
		echo 0 >$tracing/events/sched/enable; snapshot tracepoints off
		knob /sys/devices/system/cpu/cpu1/online 0; snapshot offline
		echo 1 >/sys/devices/system/cpu/cpu1/online; snapshot online
		if [ "$livepatch" ]; then
			patch=/sys/kernel/livepatch/replacer
			insmod $kit/replacer.ko
			await says $patch/transition 0
			says /proc/version replaced
			snapshot livepatch
			echo 0 >$patch/enabled
			await test ! -e $patch
			await rmmod replacer 2>/dev/null
			snapshot livepatch gone
		fi'
	all_explained
	changed keys 'tracepoints on' 'tracepoints off'
	! has static-calls || changed calls
	! has livepatch || changed livepatch 'livepatch gone'
}

# bats test_tags=full,short
@test "tracers, an instance, and modules under a tracer leave no byte unexplained" {
	record '
		[ "$long" ] || { narrow_tracers; echo ":mod:passenger" >>$tracing/set_ftrace_filter; }
		snapshot start
		tracer function; snapshot function
		insmod $kit/passenger.ko; snapshot traced module
		rmmod passenger; snapshot traced module gone
		tracer function_graph; snapshot graph
		tracer nop; snapshot nop
		mkdir $tracing/instances/test
		narrow_tracers $tracing/instances/test
		tracer function $tracing/instances/test; snapshot instance
		testkit tracer 1; snapshot callback
		testkit tracer 1; rmdir $tracing/instances/test; snapshot instance gone'
	all_explained
	changed function 'traced module' graph nop instance callback 'instance gone'
}

# bats test_tags=short
@test "kprobes of each kind leave no byte unexplained" {
	record optimiser="$(has optimised-probes && echo y)" '
		snapshot start
		for kind in plain optimised entry return; do
			testkit probe $kind; snapshot $kind
		done
		probe_body vfs_read; snapshot core
		if [ "$optimiser" ]; then
			knob /proc/sys/debug/kprobes-optimization 0; snapshot unoptimised
			echo 1 >/proc/sys/debug/kprobes-optimization; snapshot reoptimised
		fi
		for kind in plain optimised entry return; do testkit unprobe $kind; done
		remove_probes; snapshot removed'
	all_explained
	changed plain optimised entry return core removed
	! has optimised-probes || changed unoptimised
}

# bats test_tags=core
@test "BPF filters, trampolines, tail calls and XDP leave no byte unexplained" {
	local kinds=(plain calls socket seccomp tail-call xdp)
	! has bpf-trampolines || kinds+=(fentry fexit)
	record kinds="${kinds[*]}" '
		snapshot start
		for kind in $kinds; do
			bpf-load $kind test sh -c "echo snapshot $kind >/proc/testkit"
		done
		bpf-load brief test; snapshot brief
		[[ $kinds != *fentry* ]] ||
			bpf-load fentry one bpf-load fexit two sh -c "echo snapshot both >/proc/testkit"
		snapshot freed'
	all_explained
	changed "${kinds[@]}"
}

@test "modules that come and go, xfs among them, lose nothing and leave no byte unexplained" {
	record xfs="$(has xfs && echo y)" '
		snapshot start
		insmod $kit/passenger.ko; snapshot loaded
		rmmod passenger; snapshot unloaded
		insmod $kit/passenger.ko; snapshot again
		if [ "$xfs" ]; then
			modprobe xfs; snapshot xfs
			rmmod xfs; snapshot xfs gone
		fi'
	all_explained
	changed loaded again
	! has xfs || changed xfs
}

# bats test_tags=long
@test "amdgpu comes and goes with nothing lost and no byte unexplained" {
	needs amdgpu
	record '
		snapshot start
		modprobe amdgpu; snapshot amdgpu
		rmmod amdgpu; snapshot amdgpu gone'
	all_explained
	changed amdgpu
}

# bats test_tags=once
@test "the check of completeness notices one byte that nobody logged" {
	record '
		snapshot start
		testkit stray "$(testkit_says spare)"; snapshot stray'
	guest get snapshots .
	run -1 unexplained snapshots <test.json
	[[ $output = *"stray: "*" 1 unexplained"* ]]
}

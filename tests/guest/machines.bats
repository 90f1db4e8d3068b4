# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# Tests that need a machine of their own.

load lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# QEMU's processor has no flaws, so it poses as one that has.
boot_as_skylake() {
	boot --emulate --append "$1" -- -cpu max,la57=off,vendor=GenuineIntel,family=6,model=85
}

modules_are_explained() {
	record '
		snapshot start
		insmod $kit/passenger.ko; snapshot loaded
		bpf-load tail-call test sh -c "echo snapshot bpf >/proc/testkit"
		rmmod passenger; modprobe xfs; snapshot xfs
		rmmod xfs; tracer function; insmod $kit/passenger.ko; snapshot traced
		testkit call 1; testkit probe optimised; snapshot patched
		rmmod passenger; tracer nop; snapshot unloaded
		textpoke verify test.journal'
	all_explained
	changed loaded bpf xfs traced patched unloaded
}

# bats test_tags=long
@test "with call-depth thunks, modules leave no byte unexplained" {
	needs call-thunks
	boot_as_skylake 'spectre_v2=retpoline retbleed=stuff'
	inside 'grep Stuffing /sys/devices/system/cpu/vulnerabilities/retbleed'
	modules_are_explained
}

# bats test_tags=long
@test "with thunks against indirect target selection, modules leave no byte unexplained" {
	needs its-thunks
	boot_as_skylake 'spectre_v2=retpoline retbleed=off indirect_target_selection=force'
	inside 'grep Aligned /sys/devices/system/cpu/vulnerabilities/indirect_target_selection'
	modules_are_explained
}

# bats test_tags=long,once
@test "on 64 CPUs, a reader's buffers take at most 64 MB and hold the graph tracer's burst" {
	TEXTPOKE_TIMEOUT=1200
	export TEXTPOKE_TIMEOUT
	boot --cpus 64 --memory 4G --append trace_buf_size=4K
	expect "$(inside nproc)" = 64
	burst_is_kept
}

# bats test_tags=long
@test "as a paravirtual guest of Xen, the kernel's code is recorded and verified" {
	needs xen
	boot --xen
	expect "$(inside 'cat /sys/hypervisor/guest_type')" = PV
	record '
		snapshot start
		diff <(testkit_says range) <(device pages)
		patch_a_little; testkit key70 1; testkit tracer 1; testkit probe optimised
		insmod $kit/passenger.ko; snapshot patched
		textpoke verify test.journal >verdict 2>&1
		victim=$(awk "\$3 == \"kernel_halt\" { print \$1 }" /proc/kallsyms)
		testkit stray "$(printf %x $((0x$victim + 12)))"
		textpoke verify test.journal >found || echo $? >status
		testkit stray "$(printf %x $((0x$victim + 12)))"'
	guest get verdict found status .
	all_explained
	changed patched
	expect "$(events '.cause == "testkit_key70"')" = 210
	expect "$(sed -n 's/ bytes of code compared.*//p' verdict)" -gt 10000000
	expect "$(<status)" = 1
	grep kernel_halt+0x found
}

# bats test_tags=long
@test "the LOCK prefixes that a second CPU brings back are no silent gap" {
	needs int3-batches
	boot --append maxcpus=1
	inside 'grep -qw alternatives_enable_smp /proc/kallsyms' ||
		skip "this kernel keeps its LOCK prefixes"
	record 'echo 1 >/sys/devices/system/cpu/cpu1/online; textpoke verify test.journal >verdict'
	expect "$(events '.reason == "missed"')" = 1
	expect "$(events '.mechanism == "resync" and .old == "3e" and .new == "f0"')" -gt 1000
}

# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# Loading, attaching, detaching and unloading, in good times and bad.

load lib

# bats test_tags=core
@test "taps are attached for the first consumer and detached after the last" {
	inside 'device taps >taps; attached >idle
		device hold bash -c ". $kit/inside.sh; attached" >one
		device hold device hold bash -c ". $kit/inside.sh; attached" >two
		attached >after'
	guest get taps idle one two after .
	expect "$(wc -l <taps)" -gt 3
	while read -r symbol _; do grep -w "$symbol" one; done <taps
	# The trampoline's address may differ.
	diff <(sed 's/0xffff[0-9a-f]*//' one) <(sed 's/0xffff[0-9a-f]*//' two)
	expect "$(cat idle after)" = ''
}

# bats test_tags=attach,full
@test "rounds of load, open, patch, close and unload leave no warning and no leak" {
	local rounds
	rounds=$(count 3 200 bookworm)
	TEXTPOKE_TIMEOUT=$((300 + 20 * rounds)) inside rounds="$rounds" '
		allocations() {
			snapshot settled
			cat /proc/vmallocinfo >$1.areas
			awk "/^(SUnreclaim|Percpu):/ { kb += \$2 } END { print kb }" /proc/meminfo >$1.kb
		}
		unload
		device rounds 1 $kit/textpoke.ko "${attach:+attach=$attach}"
		allocations before
		keep_doing patcher eval "testkit key70 2; testkit call 2; nap 0.02"
		device rounds $rounds $kit/textpoke.ko "${attach:+attach=$attach}"
		stop_doing patcher
		allocations after'
	left_nothing
	guest get {before,after}.{areas,kb} .
	# These are the whole kernel's, which allocates for us too, and stir a little.
	no_growth before.areas after.areas $((rounds < 10 ? rounds : 10))
	is_configured kmemleak || expect "$(<after.kb)" -lt $(($(<before.kb) + 2048))
}

# bats test_tags=attach,once
@test "each failed registration or allocation unwinds" {
	TEXTPOKE_TIMEOUT=900 run -0 inside 'unload; device unwind $kit/textpoke-faults.ko "${attach:+attach=$attach}"'
	[[ $output =~ load\ ([0-9]+).subscribe\ ([0-9]+) ]]
	expect "${BASH_REMATCH[1]}" -gt 0
	expect "${BASH_REMATCH[2]}" -gt 3
	left_nothing
}

@test "a kernel without a tap's function is refused, with the tap's name" {
	inside 'device taps >taps; read -r tap _ <taps
		unload; dmesg -C
		if insmod $kit/textpoke-faults.ko hide=$tap; then exit 1; fi
		dmesg | grep "textpoke.*$tap"'
	left_nothing
}

# bats test_tags=once,short
@test "two taps on one function are refused, since only one would run" {
	inside 'unload; dmesg -C
		if insmod $kit/textpoke-faults.ko alias=__free_insn_slot; then exit 1; fi
		dmesg | grep "textpoke: tap __free_insn_slot is on the same function as another"'
	left_nothing
}

# bats test_tags=once,short
@test "the module stays loaded while it has a reader" {
	run -2 inside 'device hold rmmod textpoke'
	[[ $output = *"in use"* ]]
}

@test "a kernel that has renamed a function that places or frees code is refused" {
	needs int3-batches
	inside 'device taps >taps; unload
		for tap in $(grep -owE "text_poke_copy|text_poke_set|set_memory_rox|set_memory_x" taps); do
			dmesg -C
			if insmod $kit/textpoke-faults.ko hide=$tap; then exit 1; fi
			dmesg | grep "textpoke: tap $tap is not in this kernel"
		done' >refused
	expect "$(wc -l <refused)" -gt 0
	left_nothing
}

# bats test_tags=short
@test "the self-test fails if it sees no kernel code, or if new code comes or goes unseen" {
	inside 'device taps >taps; unload; insmod $kit/textpoke-faults.ko
		# fails_without PART COMPLAINT
		fails_without() {
			dmesg -C
			echo "$1" >/sys/module/textpoke/parameters/break
			if textpoke record -- true; then exit 1; fi
			dmesg | grep "textpoke: the self-test failed: the $2"
			[ ! -e textpoke.journal ]
		}
		# The first of these that the kernel has.
		first_of() {
			for tap; do ! grep -ow "$tap" taps || return 0; done
		}
		fails_without page-tables "page tables show no kernel code"
		placer=$(first_of text_poke_copy bpf_arch_text_copy set_memory_x)
		freer=$(first_of text_poke_set bpf_arch_text_invalidate vfree)
		# A pool that is made for the filter is freed with it, so we keep one in use.
		bpf-load plain resident bash -ec "$(declare -f fails_without)
			fails_without $placer \"BPF JIT placed a filter unseen\"
			fails_without $freer \"BPF JIT freed a filter unseen\""
		echo nothing >/sys/module/textpoke/parameters/break
		device hold true; unload'
	left_nothing
}

# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# Loading, attaching, detaching and unloading, in good times and bad.

load lib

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
			grep -c " pages=" /proc/vmallocinfo
			awk "/^(SUnreclaim|Percpu):/ { kb += \$2 } END { print kb }" /proc/meminfo
		}
		unload
		device rounds 1 $kit/textpoke.ko "${attach:+attach=$attach}"
		allocations >before
		keep_doing patcher eval "testkit key70 2; testkit call 2; nap 0.02"
		device rounds $rounds $kit/textpoke.ko "${attach:+attach=$attach}"
		stop_doing patcher
		allocations >after'
	left_nothing
	guest get before after .
	mapfile -t before <before
	mapfile -t after <after
	echo "areas and kilobytes: ${before[*]} before, ${after[*]} after"
	# These are the whole kernel's, and stir a little; a leak in each of 200 rounds stands out.
	expect "${after[0]}" -lt $((before[0] + 50))
	has kmemleak || expect "${after[1]}" -lt $((before[1] + 2048))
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

# bats test_tags=once
@test "two taps on one function are refused, since only one would run" {
	inside 'unload; dmesg -C
		if insmod $kit/textpoke-faults.ko alias=__free_insn_slot; then exit 1; fi
		dmesg | grep "textpoke: tap __free_insn_slot is on the same function as another"'
	left_nothing
}

# bats test_tags=once
@test "the module stays loaded while it has a reader" {
	run -2 inside 'device hold rmmod textpoke'
	[[ $output = *"in use"* ]]
}

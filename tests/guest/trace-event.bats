# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# The trace event textpoke:poke, with no reader running.

load lib

# bats test_tags=attach,short
@test "enabling the trace event in tracefs makes it a consumer, until it is disabled" {
	inside 'is_attached() { [ -n "$(attached)" ]; }
		: >$tracing/trace
		knob $tracing/tracing_on 1
		knob $tracing/events/textpoke/poke/enable 1
		await eval "testkit key1 1; says $tracing/trace testkit_one_site"
		as_task flipper testkit key70 2
		cat $tracing/trace >trace
		echo 0 >$tracing/events/textpoke/poke/enable
		await eval "! is_attached"'
	guest get trace .
	local key=testkit_key70
	has data-symbols || key=
	expect "$(grep -cE 'flipper-.* poke: testkit_seventy_sites\+0x.* old=[0-9a-f]{4,} new=[0-9a-f]{4,} mechanism=jump_label cause='"$key" trace)" = 140
}

@test "perf records the trace event" {
	inside 'perf record -q -B -N --no-bpf-event -a -e textpoke:poke -- bash -ec ". $kit/inside.sh
			device hold true; testkit key70 2"
		perf script -F comm,event,trace >script'
	guest get script .
	expect "$(grep -c 'textpoke:poke: .* mechanism=jump_label' script)" -ge 140
}

@test "the module stays loaded while its trace event is enabled, and no longer" {
	inside 'knob $tracing/events/textpoke/poke/enable 1
		if rmmod textpoke; then exit 1; fi
		echo 0 >$tracing/events/textpoke/poke/enable
		unload
		[ -z "$(attached)" ]'
}

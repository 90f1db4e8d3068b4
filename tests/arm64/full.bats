# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2154
#
# What is particular to arm64, and takes longer.

load lib

@test "with default settings, the function tracer goes on and off with nothing lost" {
	record '
		snapshot start
		signal test STOP
		as_task on tracer function; as_task off tracer nop
		signal test CONT
		snapshot end
		wc -l <$tracing/available_filter_functions >functions'
	guest get functions .
	all_explained
	jq -r 'select(.mechanism == "ftrace") | [.comm, .old == "1f2003d5", .new == "1f2003d5"] | @tsv' \
		test.json >sites
	# Those that we tap hold a call already, and weak functions are listed but not traced.
	expect "$(grep -cP '^on\ttrue\tfalse' sites)" -gt $(($(<functions) * 95 / 100))
	expect "$(grep -cP '^on\ttrue\tfalse' sites)" = "$(grep -cP '^off\tfalse\ttrue' sites)"
}

@test "perf reads a merged recording, and disassembles a function before and after its patch" {
	local site
	inside 'start_recording test
		echo vfs_read >$tracing/set_ftrace_filter
		testkit_says now >before.time
		perf record -q -a -B -N --no-bpf-event -e cpu-clock:k -o plain.data -- bash -ec ". $kit/inside.sh
			tracer function
			dd if=/dev/zero of=/dev/null count=50000 status=none"
		testkit_says now >after.time
		tracer nop
		end_job test
		textpoke merge test.journal -i plain.data -o merged.data
		perf script -i plain.data -F time,ip >plain
		perf script -i merged.data -F time,ip >merged
		perf script -i merged.data --show-text-poke-events -F time | grep -A 2 TEXT_POKE >pokes
		for when in before after; do
			textpoke image --at "$(<$when.time)" -o $when.elf test.journal
			perf annotate -i merged.data --stdio --vmlinux $when.elf vfs_read >$when
		done'
	guest get plain merged pokes before after .
	expect "$(wc -l <plain)" -gt 100
	cmp plain merged
	fetch test
	site=$(jq -r 'select(.symbol == "vfs_read+0x4" and .action == "on").addr[2:]' test.json)
	grep -A 2 "TEXT_POKE $site " pokes | tee shown
	grep -A 2 -E 'mov\s+x9, x30' before after
	grep -i 'Old bytes: 1f 20 03 d5' shown
	grep -A 1 -E 'mov\s+x9, x30' before | grep -w nop
	grep -A 1 -E 'mov\s+x9, x30' after | grep -E '\bbl\b.*ftrace_caller'
}

# bats test_tags=once
@test "an x86-64 journal reads the same in an arm64 guest as on the host" {
	guest-build trixie reader module tools
	(
		export TEXTPOKE_VM=$PWD/vm
		trap 'guest stop' EXIT
		guest start trixie
		inside prepare
		record 'testkit key1 1'
	)
	guest put test.journal /tmp
	reads_the_same jmp
}

# bats test_tags=once
@test "DKMS builds the module, with the one dkms.conf" {
	mkdir source
	git -C "$top" ls-files -z dkms.conf VERSION include module |
		tar -C "$top" --null -T - -c | tar -C source -x
	guest put source /tmp
	TEXTPOKE_TIMEOUT=3600 inside 'unload
		dkms install source || { cat /var/lib/dkms/textpoke/*/build/make.log; exit 1; }
		textpoke record -o test.journal -- sh -c "echo key70 1 >/proc/testkit"
		modinfo -n textpoke | grep /updates/dkms/
		unload; dkms remove "textpoke/$(<source/VERSION)" --all'
	fetch test
	expect "$(events '.mechanism == "jump_label"')" = 70
}

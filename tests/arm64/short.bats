# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# What is particular to arm64, in few enough steps for every run of 'make test'.

load lib

@test "words, literals, slots and copies leave no byte unexplained, and verify agrees" {
	record '
		snapshot start
		as_task keys testkit key70 1
		as_task callback testkit tracer 1
		as_task prober testkit probe plain
		insmod $kit/passenger.ko
		bpf-load plain test sh -c "echo snapshot patched >/proc/testkit"
		testkit tracer 1; testkit unprobe plain; rmmod passenger
		snapshot undone'
	all_explained
	changed patched undone
	none '.type == "poke" and .mechanism == "other"'
	expect "$(events '.comm == "keys" and .mechanism == "jump_label"')" = 70
	expect "$(events '.comm == "callback" and .mechanism == "ftrace" and .old == "1f2003d5"')" = 1
	expect "$(events '.comm == "prober" and .action == "armed" and .new == "800020d4"')" = 1

	# The taps have gone, and nothing has recorded that.
	inside 'textpoke verify test.journal'
}

@test "an arm64 journal reads the same on the host as in the guest" {
	record 'testkit key1 1'
	reads_the_same b
}

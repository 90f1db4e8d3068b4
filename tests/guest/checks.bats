# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2154
#
# The other tests' checks, each on a fault that it must notice.
# bats file_tags=once

load lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# verdict TEST-BODY: runs it as a test of its own, whose guest has the root ./GUEST/root.
verdict() {
	mkdir -p a/b trixie/root/boot
	ln -sf "$top/scripts" .
	printf '%s\n' "load $top/tests/guest/lib" 'setup() { :; }' "@test planted {" "$1" '}' >a/b/planted.bats
	TEXTPOKE_CACHE=$PWD GUEST=trixie bats --tap a/b/planted.bats
}

@test "none fails on a match, a bad condition, a bad line and a missing file" {
	echo '{"type":"poke","old":"90"}' >test.json
	none '.type == "lost"'
	run -1 none '.type == "poke"'
	run ! none '.type == == "lost"'
	run ! none '.symbol | startswith("vfs")'
	run ! none '.type == "lost"' absent.json
	echo '{"type":' >>test.json
	run ! none '.type == "lost"'
}

@test "has fails the test if it cannot know, and says what a test leaves out" {
	run -1 verdict 'echo "$(has xfs && echo y)"'
	[[ $output = *"not ok 1"*"no kernel configuration"* ]]

	printf '%s\n' CONFIG_KPROBES=y CONFIG_XFS_FS=m >trixie/root/boot/config-1
	run -1 verdict '! has xsf || false'
	[[ $output = *"not ok 1"*"unknown feature 'xsf'"* ]]
	run -0 verdict 'has xfs; ! has livepatch || false'
	[[ $output = *"# trixie has no livepatch"*"ok 1"* && $output != *xfs* ]]
}

@test "name_keys covers up no wrong cause" {
	is_configured() { false; }
	echo '{"mechanism":"jump_label","cause":"hits","symbol":"testkit_one_site+0x5"}' >test.json
	run -1 name_keys test.json
}

@test "the checks for leaks notice one page that a module leaves behind" {
	boot
	inside 'unload; cat /proc/vmallocinfo >before'
	left_nothing
	inside 'insmod $kit/passenger.ko leak=1; rmmod passenger; cat /proc/vmallocinfo >after'
	run -1 left_nothing
	[[ $output = *pages=1* ]]
	guest get before after .
	run -1 no_growth before after 1
	[[ $output = *"0x"*" has gained 1 areas"* ]]
	run -1 no_growth before /dev/null 1
}

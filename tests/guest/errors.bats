# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# What goes wrong in ordinary use gets one message, and status 2.
# bats file_tags=once

load lib

# refused PATTERN SCRIPT
refused() {
	run -2 inside "$2"
	[[ $output =~ $1 ]]
	expect "$(grep -c '^textpoke: ' <<<"$output")" = 1
	inside 'test ! -e ran'
}

@test "without the module, record says how to get it" {
	refused 'modprobe|insmod|dkms|install' 'unload; textpoke record -- touch ran'
}

# bats test_tags=short
@test "without permission, record says that it takes root" {
	refused 'root|sudo' 'setpriv --reuid=65534 --clear-groups textpoke record -- touch ran'
	refused CAP_SYS_ADMIN 'setpriv --bounding-set -sys_admin textpoke record -- touch ran'
}

# bats test_tags=short
@test "with a module of another ABI, record says so" {
	refused 'ABI|version' 'LD_PRELOAD=$kit/other-abi textpoke record -- touch ran'
}

# bats test_tags=short
@test "with /proc/kcore masked, record says so" {
	refused 'kcore.*masked' \
		'unshare -m sh -c "mount --bind /dev/null /proc/kcore; textpoke record -- touch ran"'
}

# bats test_tags=short
@test "on a full disk, record says so and leaves no journal" {
	refused 'space|full' 'small_disk 64K; textpoke record -o small/test.journal -- touch ran'
	expect "$(inside 'ls -A small')" = ''
}

@test "a disk that fills up midway lets the command finish, and keeps what was written" {
	refused 'space|full' 'small_disk 64M
		textpoke record -o small/test.journal -- bash -c ". $kit/inside.sh
			testkit key70 1
			await eval \"textpoke log small/test.journal 2>&1 | grep -q testkit_key70\"
			cat /dev/zero >small/filler 2>/dev/null
			testkit key1 5000; : >finished"'
	inside 'test -e finished; cp small/test.journal .'
	fetch test
	expect "$(events '.cause == "testkit_key70"')" = 70
}

@test "record refuses a journal that another is writing" {
	refused 'another.*test.journal' 'start_recording test; textpoke record -o test.journal -- touch ran'
	inside 'test ! -e test.journal.old'
}

@test "record refuses to send a journal down a pipe" {
	refused 'name a file' 'textpoke record -o - -- touch ran'
}

@test "verify refuses a file that is no journal" {
	refused 'not a .*journal' 'textpoke verify $kit/inside.sh'
}

@test "with the standard streams closed, no message lands in the journal" {
	inside 'textpoke record -o test.journal <&- >&- 2>&- &
		await test -e test.journal
		testkit key70 1; kill $!; wait $!'
	fetch test
	expect "$(events '.cause == "testkit_key70"')" = 70
}

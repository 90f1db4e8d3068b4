# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2034
#
# ftrace shuts itself off for good when it finds a site corrupt.  Each test ends its guest.

load lib

teardown() {
	guest stop
}

# with_dead_ftrace BEFORE AFTER: runs one script, corrupts a site, and runs the other.
with_dead_ftrace() {
	inside "$1"$'\n''snapshot pages; testkit stray "$(testkit_says corruptible)"
		testkit tracer 1 || :
		# It lives until it has printed its warning, which takes a while.
		testkit_says now >death
		dmesg | grep -q "ftrace failed to modify"'
	# The kernel has just complained, rightly.  It must not do so again.
	console_seen=$(stat -c %s "$TEXTPOKE_VM/console.log")
	inside "$2"
}

stays_loaded() {
	run -1 inside 'rmmod textpoke'
	[[ $output = *"in use"* ]]
	inside 'testkit key70 2; dmesg | grep "textpoke: cannot be unloaded.*ftrace has shut itself off"'
	run -2 inside 'textpoke status'
	[[ $output = *"problem   ftrace has shut itself off"*"cannot be unloaded"*reboot* ]]
	no_warnings
}

gap_is_marked() {
	ATTACH=$1 inside load
	with_dead_ftrace 'start_daemon history' '
		await says daemon.err "lost (disarmed)"
		textpoke status history >status || echo $? >>status
		textpoke verify history 2>verdict || echo $? >>verdict
		# The gap was reported before these came.
		if device hold true || echo 1 >$tracing/events/textpoke/poke/enable; then exit 1; fi
		signal daemon TERM; await test ! -e /proc/$(<daemon.pid)/fd/1
		await says /sys/module/textpoke/refcnt 1'
	guest get history death status verdict .
	textpoke log --json history >test.json
	expect "$(events ".reason == \"disarmed\" and (.since | tonumber) <= $(<death)")" -gt 0
	[[ $(<status) = *"ftrace has shut itself off"*2 && $(<verdict) = *"textpoke status"*2 ]]
	stays_loaded
	run -2 inside 'textpoke record -- true'
	[[ $output = *"textpoke status"* ]]
}

# bats test_tags=short
@test "when ftrace dies the gap is marked and the module stays, attached by ftrace" {
	gap_is_marked ''
}

@test "when ftrace dies the gap is marked and the module stays, attached by kprobes" {
	gap_is_marked kprobe
}

# bats test_tags=once
@test "when ftrace dies under the trace event alone, the module stays" {
	with_dead_ftrace 'echo 1 >$tracing/events/textpoke/poke/enable' \
		'echo 0 >$tracing/events/textpoke/poke/enable'
	stays_loaded
}

# bats test_tags=once
@test "when ftrace dies with nothing attached, the module goes, and status says why it is refused" {
	with_dead_ftrace : 'if textpoke record -- true; then exit 1; fi
		unload; testkit key70 2
		if load; then exit 1; fi'
	run -2 inside 'textpoke status'
	[[ $output = *"problem   ftrace has shut itself off"* && $output != *upgrade* ]]
	no_warnings
}

# bats test_tags=once
@test "a tap that fails to detach keeps the module loaded" {
	inside 'unload; insmod $kit/textpoke-faults.ko break=detach
		device hold true
		if rmmod textpoke; then exit 1; fi
		testkit key70 2'
	run -2 inside 'textpoke status'
	[[ $output = *"failed to remove a tap"* ]]
	no_warnings
}

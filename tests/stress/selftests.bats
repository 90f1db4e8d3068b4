# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016,SC2154

load ../guest/lib

# Those of the kernel's tests of tracing that patch code.
directories=(ftrace kprobe dynevent direct instances event)

# Each test's file, after the word "PASS", "FAIL" or the like.
run_selftests='cd ftrace
	for test in $tests; do
		echo "$(./ftracetest "$test" 2>&1 | sed -nE "s/^\[1\].*\[([A-Z]+)\]$/\1/p") $test"
	done'

@test "no selftest of ftrace or kprobes that passes without the module fails under the daemon" {
	local source=$cache/$GUEST.debug/root/usr/src/linux/tools/testing/selftests/ftrace tests
	export TEXTPOKE_TIMEOUT=7200
	tests=$(cd "$source" && find "${directories[@]/#/test.d/}" -name '*.tc' | sort)
	guest put "$source" /tmp

	inside tests="$tests" "start_daemon history; ($run_selftests) >with
		textpoke verify history; end_job daemon; textpoke log history >log"
	guest get with log .
	expect "$(grep -cE '^[0-9:.]+ +(lost|resync) ' log)" = 0
	expect "$(grep -c ^PASS with)" -gt 30

	# This one declines to run while ftrace has any other user.
	inside tests="$(sed '/^PASS/d; /^UNRESOLVED .*add_remove_multiple_fprobe/d; s/.* //' with)" \
		"unload; ($run_selftests)" >without
	echo "# under the daemon: $(cut -d ' ' -f 1 with | sort | uniq -c | xargs)" >&3
	expect "$(grep ^PASS without)" = ''
}

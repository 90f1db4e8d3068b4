# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# Several readers, slow and hostile ones, and ones that start at a bad moment.

load lib

# bats test_tags=attach
@test "three readers at once each get everything, once" {
	inside 'start_recording one; start_recording two
		spawn three textpoke watch --json; await_job three says three.err watching
		testkit key70 100; testkit key1 101
		await_job three eval "[ \$(grep -c testkit_one_site three.out) -ge 101 ]"
		end_job one; end_job two; end_job three INT'
	fetch one two
	guest get three.out .
	name_keys three.out
	for file in one.json two.json three.out; do
		nothing_lost $file
		jq -c 'select(.cause // "" | startswith("testkit_key")) | [.time, .addr, .old, .new]' $file >$file.pokes
	done
	# A clock can stand still, so it takes the operation to tell two flips apart.
	expect "$(jq -c 'select(.cause // "" | startswith("testkit_key")) | [.op, .addr]' one.json |
		sort -u | wc -l)" = 7101
	expect "$(wc -l <one.json.pokes)" = 7101
	cmp one.json.pokes two.json.pokes
	cmp one.json.pokes three.out.pokes
}

# bats test_tags=once,short
@test "a stopped reader delays nobody, learns how much it lost, and resyncs" {
	local kept lost others
	inside 'start_recording healthy; start_recording test --buffer 64K
		signal test STOP
		testkit key70 400; testkit key1 1; insmod $kit/passenger.ko
		signal test CONT
		textpoke verify test.journal
		testkit key70 1
		end_job test; end_job healthy'
	fetch test healthy
	guest get test.err .
	nothing_lost healthy.json
	expect "$(events '.cause == "testkit_key70"' healthy.json)" = $((401 * 70))

	# Between the first flip and the last, what it kept and lost is what the other saw.
	for file in test healthy; do
		jq -s '(map(.cause == "testkit_key70") | indices(true)) as $flips | .[$flips[0]:$flips[-1] + 1][]' \
			$file.json >$file.span
	done
	kept=$(events '.type != "lost" and .mechanism != "resync"' test.span)
	lost=$(jq -s 'map(select(.type == "lost").count) | add' test.span)
	others=$(events true healthy.span)
	expect "$lost" -gt 0
	expect "$((kept + lost))" -le "$others"
	# Fresh code may reach the log in more pieces than the kernel counted.
	expect "$((kept + lost))" -ge "$(events '.old != ""' healthy.span)"
	none '.type == "lost" and .reason != "overflow"'
	expect "$(events '.mechanism == "resync" and (.symbol | startswith("testkit_one_site"))')" = 1
	tr -d , <test.err | grep -w "$lost lost"
}

@test "a hostile reader hurts neither the kernel nor another reader" {
	record 'device hostile'
	nothing_lost test.json
	expect "$(events '.cause == "testkit_key70"')" = $((202 * 70))
}

# The other consumer keeps the taps attached, since attaching would wait for the patch.
# bats test_tags=attach
@test "a recording that starts in the middle of a patch has a true baseline" {
	needs int3-batches
	inside 'spawn watcher textpoke watch; await_job watcher says watcher.err watching
		for write in 2 3; do
			testkit watch $write
			taskset -c 0 sh -c "echo key1 1 >/proc/testkit" &
			patcher=$!
			await says /proc/testkit "holding 1"
			start_recording $write
			wait $patcher
			textpoke verify $write.journal
			end_job $write
			testkit unwatch
		done'
	fetch 2 3
	nothing_lost 2.json
	nothing_lost 3.json
}

# bats test_tags=attach,full,once
@test "recordings that start under constant patching have true baselines" {
	local runs
	runs=$(count 1 10 trixie)
	inside runs="$runs" '
		for ((run = 0; run < runs; run++)); do
			keep_doing patcher patch_a_little
			start_recording $run
			stop_doing patcher
			textpoke verify $run.journal
			end_job $run
		done'
	for ((run = 0; run < runs; run++)); do
		fetch $run
		nothing_lost $run.json
	done
}

# bats test_tags=once,short
@test "record runs its command once recording has begun, and passes on its status" {
	run -7 inside 'textpoke record -- sh -c "echo key70 1 >/proc/testkit; exit 7"'
	[[ ${lines[-1]} =~ [0-9]+\ changes\ kept\ in\ textpoke.journal,\ 0\ lost ]]
	inside 'cp textpoke.journal first; textpoke record -- true
		cmp first textpoke.journal.old
		test "$(stat -c %a textpoke.journal /dev/textpoke | xargs)" = "600 600"
		mv first test.journal'
	fetch test
	expect "$(events '.cause == "testkit_key70"')" = 70
}

# bats test_tags=once
@test "the key of a pr_debug() is not named after the variable before it" {
	needs data-symbols
	record 'for flag in + -; do
			echo "file kernel/params.c ${flag}p" >/proc/dynamic_debug/control
		done'
	expect "$(jq -r 'select(.mechanism == "jump_label").cause' test.json | sort -u)" = pr_debug
}

# bats test_tags=once
@test "record does not start its command after a Ctrl-C" {
	# The signal is there from the start.  To try this command would be an error.
	run -130 inside 'exec 9>gate; flock 9
		spawn test env --default-signal=INT --block-signal=INT \
			flock --no-fork gate textpoke record -- no-such-command
		await says "/proc/$!/comm" flock
		signal test INT; flock -u 9
		wait $!'
	inside 'says test.err "changes kept"'
}

# bats test_tags=long
@test "with default settings, the switch from function to function_graph loses nothing" {
	burst_is_kept
}

# bats test_tags=once
@test "a journal that is moved, and whose name is taken, is resynced all the same" {
	inside 'start_recording test --buffer 64K
		mv test.journal moved.journal
		signal test STOP; testkit key70 400; testkit key1 1
		textpoke record -o test.journal -- true
		signal test CONT
		textpoke verify moved.journal; end_job test'
	fetch moved
	expect "$(events '.mechanism == "resync" and (.symbol | startswith("testkit_one_site"))' moved.json)" = 1
}

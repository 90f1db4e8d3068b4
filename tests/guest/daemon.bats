# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# The flight recorder, through crashes, full disks and clocks that jump.
# bats file_tags=once

load lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# The guest's clock counts its instructions, so the host's load has no say in
# what a second holds, and waiting costs nothing.  A second CPU would spin it away.
boot_in_virtual_time() {
	boot --cpus 1 --emulate -- -icount shift=0,sleep=off
}

fetch_history() {
	guest get "$1" .
	textpoke log --json "${@:2}" "${1##*/}" >test.json
}

# bats test_tags=full
@test "kill -9 at random moments loses at most the last second" {
	local rounds
	rounds=$(count 4 100 trixie)
	boot_in_virtual_time
	TEXTPOKE_TIMEOUT=$((300 + 30 * rounds)) inside rounds="$rounds" '
		RANDOM=1
		start_daemon history --buffer 1M; end_job daemon
		for ((round = 0; round < rounds; round++)); do
			if ((round % 2)); then
				spawn daemon textpoke daemon --dir history --buffer 1M
				nap "$(printf 0.%03d $((RANDOM % 1000)))"
			else
				start_daemon history --buffer 1M
				for ((flips = 8 + RANDOM % 16; flips--; )); do
					before=$(testkit_says now); testkit key1 1
					echo flip $before $(testkit_says now)
					nap 0.$((100 + RANDOM % 100))
				done
				echo kill $(testkit_says now)
			fi
			end_job daemon KILL || [ $? = 137 ]
		done >diary
		start_daemon history; textpoke verify history >&2; end_job daemon'
	guest get diary .
	fetch_history history
	jq -r 'select(.cause == "testkit_key1").time' test.json >kept
	tac diary | awk 'NR == FNR { kept[n++] = $1; next }
		$1 == "kill" { safe = $2 - 1 }
		$1 == "flip" && $3 < safe {
			due++
			while (n && kept[n - 1] > $3) n--
			if (!n || kept[n - 1] < $2) { print "the flip at " $2 " is missing"; bad = 1 }
		}
		END { exit bad || !due }' kept -
	none '.type == "lost" and .reason != "not_running"'
}

@test "idle, the daemon wakes only to verify, and has at most 16 MB of private memory" {
	local kb
	boot_in_virtual_time
	inside 'wakes() { awk "/^voluntary_ctxt/ { n += \$2 } END { print n }" /proc/$pid/task/*/status; }
		start_daemon history --verify-interval 60s
		pid=$(<daemon.pid)
		testkit key70 1000
		nap 10; wakes >wakes
		nap 30; wakes >>wakes
		nap 40; wakes >>wakes
		cp /proc/$pid/smaps .
		end_job daemon'
	guest get wakes smaps .
	mapfile -t wakes <wakes
	expect "${wakes[1]}" = "${wakes[0]}"
	expect "${wakes[2]}" -gt "${wakes[1]}"
	kb=$(awk '/^[0-9a-f]+-/ { ring = $6 == "/dev/textpoke" } /^Anonymous:/ && !ring { kb += $2 }
		END { print kb }' smaps)
	echo "# $GUEST: the idle daemon holds $kb kB of its own" >&3
	expect "$kb" -le 16384
	# Where huge pages fall is chance, so they would pass the limit only now and then.
	expect "$(awk '/^AnonHugePages:/ { kb += $2 } END { print kb + 0 }' smaps)" = 0
}

@test "on a full disk the daemon lives, and marks the gap once there is room" {
	boot_in_virtual_time
	inside 'small_disk 64M; start_daemon small/history
		testkit key70 1; nap 2
		cat /dev/zero >small/filler 2>/dev/null || :
		rmmod testkit; insmod $kit/testkit.ko; testkit key1 1; nap 5
		signal daemon 0
		rm small/filler
		nap 5
		testkit key70 1
		textpoke verify small/history; end_job daemon'
	fetch_history small/history
	expect "$(jq -r 'if .type == "lost" then .reason elif .cause == "testkit_key70" then .action
		else empty end' test.json | uniq | xargs)" = 'on disk_full on'
}

# bats test_tags=long
@test "started on a full disk, the daemon names it, idles, and begins once there is room" {
	boot_in_virtual_time
	inside 'small_disk 64M; mkdir small/history
		cat /dev/zero >small/filler 2>/dev/null || :
		spawn daemon textpoke daemon --dir small/history
		await_job daemon says daemon.err "No space"
		spent() { read -r ns _ </proc/$(<daemon.pid)/schedstat; echo $((ns / 1000000)); }
		nap 1; before=$(spent); testkit key1 1; nap 100; echo $(($(spent) - before)) >spent
		cp daemon.err while-full
		rm small/filler
		await_job daemon says daemon.err "recording in"
		testkit key70 1; end_job daemon KILL || :'
	guest get spent while-full .
	expect "$(<spent)" -lt 100
	expect "$(wc -l <while-full)" = 1
	grep 'not recording.*small/history.*No space' while-full
}

@test "rotation keeps a history that replays, and absorbs no stray write" {
	boot_in_virtual_time
	inside 'start_daemon history --max-age 20s --verify-interval 1h
		snapshot pages; testkit stray "$(testkit_says spare)"
		first=(history/*.journal)
		while [ -e "${first[0]}" ]; do testkit key70 1; nap 3; done
		if textpoke verify history >found; then exit 1; fi
		grep testkit_spare found
		testkit stray "$(testkit_says spare)"
		textpoke verify history; end_job daemon'
}

@test "a cut in the power loses only the last moments, and the next boot reads the rest" {
	boot --disk "$PWD/disk"
	inside 'start_daemon /var/lib/textpoke
		testkit key70 5
		keep_doing patcher eval "testkit key1 1; nap 0.05"
		nap 2'
	no_warnings
	guest stop
	boot --disk "$PWD/disk"
	inside 'start_daemon /var/lib/textpoke; testkit key70 1; textpoke verify; end_job daemon'
	fetch_history /var/lib/textpoke --boot -1
	expect "$(events '.cause == "testkit_key70"')" = 350
	fetch_history /var/lib/textpoke
	expect "$(events '.cause == "testkit_key70"')" = 70
}

# bats test_tags=short
@test "a second daemon is refused, and a restart marks the gap and resyncs" {
	boot
	run -2 inside 'start_daemon history; textpoke daemon --dir history'
	[[ $output = *history* && $output =~ another|already ]]
	inside 'testkit key70 1
		signal daemon TERM; await test ! -e /proc/$(<daemon.pid)/fd/1
		testkit key1 1
		start_daemon history; testkit key70 1; textpoke verify history; end_job daemon'
	fetch_history history
	expect "$(jq -r 'if .type == "lost" then .reason elif .cause == "testkit_key70" then .action
		elif .symbol | startswith("testkit_one_site") then .mechanism else empty end' test.json |
		uniq | xargs)" = 'on not_running resync off'
	# The rest of the difference is from the taps, which left and came back.
	none '.mechanism == "resync" and .cause != "textpoke" and (.symbol | startswith("testkit_one_site") | not)'
}

@test "a step of the wall clock and a suspend reorder nothing" {
	boot
	# The daemon finds the clock as it was last set, and must not date them all by that.
	inside suspend="$(has suspend && echo y)" 'start_daemon history
		signal daemon STOP
		as_task first testkit key1 1
		date -s "1 day ago"; as_task second testkit key1 1
		date -s "3 days"; as_task third testkit key1 1
		[ ! "$suspend" ] || rtcwake -u -m mem -s 5
		date -s "2 days ago"; as_task fourth testkit key1 1
		signal daemon CONT
		textpoke verify history; end_job daemon'
	fetch_history history
	nothing_lost test.json
	jq -r 'select(.cause == "testkit_key1") | "\(.time) \(.comm) \(.date)"' test.json | tee flips
	expect "$(cut -d ' ' -f 2 flips | xargs)" = 'first second third fourth'
	sort -cn flips
	expect "$(sort -k 3 flips | cut -d ' ' -f 2 | sed -n '1p; $p' | xargs)" = 'second third'
}

# bats test_tags=short
@test "when its history is removed, the daemon begins another" {
	boot
	inside 'start_daemon history
		for doomed in "history/*" history; do
			rm -r $doomed; testkit key1 1
			await_job daemon compgen -G "history/*.journal"
			textpoke verify history
		done
		testkit key70 1
		if textpoke daemon --dir history; then exit 1; fi
		end_job daemon'
	fetch_history history
	expect "$(events '.cause == "testkit_key70"')" = 70
}

# bats test_tags=long
@test "a history that is removed just before a loss is begun again, with a mark" {
	boot
	inside 'start_daemon history --buffer 64K
		signal daemon STOP; rm -r history; testkit key70 400; signal daemon CONT
		await_job daemon compgen -G "history/*.journal"
		testkit key1 1; textpoke verify history; end_job daemon KILL || :'
	fetch_history history
	expect "$(jq -r 'select(.type == "lost").reason' test.json)" = removed
	expect "$(events '.cause == "testkit_key1"')" = 1
}

# bats test_tags=long
@test "after a restart, a trampoline at a reused address has its own name" {
	needs static-calls
	boot
	inside 'start_daemon history; end_job daemon KILL || :
		await says /sys/module/textpoke/refcnt 0
		testkit tracer 1
		start_daemon history; textpoke image -o now.elf history
		grep -c __builtin__ftrace /proc/kallsyms >listed
		end_job daemon KILL || :'
	guest get now.elf listed .
	nm now.elf | grep ftrace_trampoline- | tee named
	expect "$(wc -l <named)" = "$(<listed)"
	expect "$(grep -c ftrace_trampoline-testkit_callback named)" = 1
}

@test "a hang-up ends the daemon cleanly, but not under nohup" {
	boot
	inside 'start_daemon history; end_job daemon HUP
		spawn daemon nohup textpoke daemon --dir history
		await_job daemon says daemon.err "recording in"
		signal daemon HUP
		testkit key1 1; textpoke verify history
		testkit key70 1; end_job daemon'
	fetch_history history
	expect "$(events '.cause == "testkit_key70"')" = 70
}

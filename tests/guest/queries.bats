# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# Questions to a real daemon's history: about the present, and after a flood.

load lib

# bats test_tags=once
@test "the present is known, or refused while the daemon is frozen or stopped" {
	inside 'refused() {
			local status=0
			textpoke "${@:2}" history >out 2>err || status=$?
			[ $status = 2 ] && says err "is true only up to" && says err "$1" && return
			echo "textpoke ${*:2}: status $status, and: $(<err)"; return 1
		}
		start_daemon history
		testkit key70 1; testkit key1 1
		textpoke log --json --symbol testkit_one_site history >at-once.json

		date -s "1 day" >/dev/null; testkit key70 1
		read -r uptime _ </proc/uptime
		textpoke log --json --since "-${uptime%.*}s" history >stepped.json
		date -s "1 day ago" >/dev/null

		signal daemon STOP
		textpoke blame testkit_one_site --at now history >unchanged
		before=$(testkit_says now)
		testkit key1 1
		refused "is frozen" diff --since "$before"
		signal daemon CONT
		textpoke diff --json --since "$before" history >thawed.json || [ $? = 1 ]

		end_job daemon
		refused "not running" blame testkit_one_site --at now
		refused "not running" log --symbol testkit_one_site
		mv out known'
	guest get at-once.json stepped.json unchanged thawed.json known .
	expect "$(events '.action == "on"' at-once.json)" = 1
	grep -q testkit_one_site stepped.json
	grep -E 'jump_label .* on' unchanged
	expect "$(events '.symbol | startswith("testkit_one_site")' thawed.json)" = 1
	expect "$(grep -c jump_label known)" = 2
}

# bats test_tags=once,long
@test "a daemon that cannot write does not vouch for the present" {
	inside 'small_disk 64M; start_daemon small/history
		cat /dev/zero >small/filler 2>/dev/null || :
		rmmod testkit; insmod $kit/testkit.ko
		before=$(testkit_says now); testkit key1 1
		textpoke log --since "$before" small/history >out 2>err || echo $? >status
		rm small/filler; end_job daemon'
	guest get status err .
	expect "$(<status)" = 2
	grep 'is true only up to .* cannot write' err
}

# bats test_tags=once,short
@test "a question about the present goes to the daemon, and not to a finished file" {
	inside 'mkdir -p /var/lib/textpoke history
		mount --bind history /var/lib/textpoke
		trap "umount -l /var/lib/textpoke" EXIT
		start_daemon /var/lib/textpoke
		textpoke record -- true
		testkit key1 1
		textpoke blame testkit_one_site >blame 2>said
		textpoke log --since -1m --symbol testkit_one_site >log 2>>said
		textpoke log --symbol testkit_one_site >recorded 2>>said
		end_job daemon'
	guest get blame log recorded said .
	expect "$(sed -n 's/^textpoke: reading //p' said | xargs)" = \
		'/var/lib/textpoke /var/lib/textpoke ./textpoke.journal'
	grep -E 'jump_label .* on' blame
	grep -E 'jump_label .* on' log
	expect "$(<recorded)" = ''
}

# bats test_tags=once,long
@test "an unprivileged flood of ten times the cap costs no other change" {
	local cap=$((80 << 20)) name
	TEXTPOKE_TIMEOUT=3000 inside cap=$cap '
		start_daemon history --max-size $cap
		bpf-load seccomp early; testkit key1 1; testkit probe plain
		testkit_says now >moment
		textpoke image --at "$(<moment)" -o before.elf history
		textpoke blame --json --at "$(<moment)" testkit_one_site history >before.json
		for ((part = 0; part < 100; part++)); do
			filters flood $((cap / 8000 / 10 + 1))
			((part != 50)) || testkit key70 1
			du -sb history >>sizes
		done
		textpoke verify history
		textpoke blame --json testkit_one_site history >now.json
		end_job daemon; du -sb history >>sizes'
	guest get history moment before.elf before.json now.json sizes daemon.err .
	expect "$(sort -n sizes | tail -1 | cut -f 1)" -le $cap
	grep 'evicted the oldest .* MB of filters' daemon.err

	textpoke log --json --mechanism jump_label,kprobe history >test.json
	name_keys test.json
	expect "$(events '.cause == "testkit_key1"')" = 1
	expect "$(events '.mechanism == "kprobe" and .action == "armed"')" -ge 1
	expect "$(events '.reason == "evicted"')" -ge 1
	# The flip amid the flood is known as such unless the daemon fell behind just then.
	textpoke diff --json --since "$(<moment)" --symbol testkit_seventy_sites history >net.json || :
	expect "$(events true net.json)" = 70

	textpoke image --at "$(<moment)" -o after.elf history
	cmp before.elf after.elf
	textpoke blame --json --at "$(<moment)" testkit_one_site history >after.json
	for name in before now after; do jq -c 'del(.date)' $name.json >$name; done
	diff before after
	diff before now
}

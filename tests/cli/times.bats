# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# The present, and times across boots.  tests/guest/queries.bats has a real recorder.
load lib

true_up_to='the history is true only up to 2026-01-01 00:02:00.000 (120.000000000)'

this_boot() {
	tr -d '\n-' </proc/sys/kernel/random/boot_id
}

id_of() {
	printf 'b007%028d' "$1"
}

# add_boot NUMBER ID [SCENE-ARGUMENT...]: to "dir", each an hour after the one before.
add_boot() {
	mkdir -p dir
	BOOT_ID=$2 BOOT_DELAY=$((($1 - 1) * 3600)) scene "dir/0000000$1-$2.journal" "${@:3}"
}

three_boots() {
	add_boot 1 "$(id_of 1)"
	add_boot 2 "$(id_of 2)" odd
	add_boot 3 "$(id_of 3)"
}

@test "times: with this boot's daemon stopped, the present is refused and the past is not" {
	add_boot 1 "$(this_boot)"
	refuses "$true_up_to: its recorder is not running" blame vfs_read --at now dir
	refuses "$true_up_to" blame vfs_read dir
	refuses "$true_up_to" blame vfs_read --at 121 dir
	refuses "$true_up_to" diff --since 118 dir
	refuses "$true_up_to" image -o image dir
	refuses "$true_up_to" log --since -1m dir
	gives 0 blame vfs_read --at 120 dir
	gives 0 blame vfs_read --at '2026-01-01 00:02:00.000' dir
	gives 0 diff --since 118 --until 120 dir
	gives 0 log --until 120 dir
	mv out known
	for options in '' '--until tomorrow'; do
		# shellcheck disable=SC2086
		gives 2 log $options dir
		said "$true_up_to"
		diff known out
	done
}

@test "times: holding a journal open does not make it current" {
	scene held bash -c 'textpoke diff --since 118 held; [ $? = 2 ]' >out 2>err
	said "$true_up_to"
	[ ! -s out ]
}

@test "times: a finished recording has its own end, which on its own machine is not now" {
	BOOT_ID=$(this_boot) scene mine
	gives 0 log mine
	gives 0 diff --since -1s mine
	gives 0 blame vfs_read mine
	refuses "$true_up_to" blame vfs_read --at now mine
	gives 0 blame vfs_read --at now history
	said 'counting from the end of the history'
}

@test "times: a date finds its boot" {
	three_boots
	gives 0 blame 0xffffffffc0000000 --at '2026-01-01 00:01:50' dir
	grep '^snd_open \[snd_pcm\] .* 2026-01-01 00:01:50.000 (110.000000000)' out
	gives 0 blame 0xffffffffc0000000 --at '2026-01-01 01:01:50' dir
	grep '^xfs_iget \[xfs\] .* 2026-01-01 01:01:50.000 (110.000000000)' out
	gives 0 image --at 01:01:50 -o found dir
	gives 0 image --boot -1 --at 110 -o expected dir
	cmp expected found
	refuses 'between two boots; valid times are 2026-01-01 01:01:40.000' blame vfs_read --at 01:30 dir
	said 'and from 2026-01-01 02:01:40.000'
	refuses 'before its start; valid times are 2026-01-01 00:01:40.000' blame vfs_read --at 00:01 dir
	refuses 'before its start' blame vfs_read --boot 0 --at 01:01:50 dir
}

@test "times: a range lists each boot that it touches, with a line between" {
	three_boots
	gives 0 log --since '2026-01-01 00:01:57' --until 02:01:41 --mechanism bpf,kprobe,ftrace dir
	sed -i 's/  .*//' out
	printed <<-END
		00:01:57.000
		-- Boot $(id_of 2) --
		01:01:42.000
		01:01:55.000
		-- Boot $(id_of 3) --
		02:01:41.000
	END
	gives 0 log --json --since '2025-12-31' dir
	for boot in 1 2 3; do
		textpoke log --json --boot $boot dir | jq -c ". + { boot: \"$(id_of $boot)\" }"
	done | jq -cS . | diff - <(jq -cS . out)
	gives 0 log --since 01:30 dir
	textpoke log dir | diff - out
	gives 0 log --until 01:30 dir
	textpoke log --boot -1 dir | diff - out
}

@test "times: --stat counts all the boots of a range, each where it lies" {
	three_boots
	gives 0 log --stat --json --since 00:00 --mechanism module dir
	jq -se '.[0] | .operations == 8 and (.histogram | [.[0], .[11], .[23]] == [3, 2, 3])' out
}

@test "times: diff compares within each boot, and a reboot is never no change" {
	three_boots
	gives 1 diff --since 01:01:56 --until 02:01:40 dir
	printed <<<"-- Boot $(id_of 3) --"
	said '0 sites changed, 0 regions added, 0 removed, and 1 reboot'
	gives 1 diff --json --since 00:00 --symbol vfs_read dir
	[ "$(jq -r '.boot[-1:]' out | uniq | xargs)" = '1 2 3' ]
}

@test "times: earlier boots are listed before the present is refused" {
	add_boot 1 "$(id_of 1)"
	add_boot 2 "$(this_boot)"
	gives 2 log --since 2026-01-01 dir
	said 'true only up to 2026-01-01 01:02:00.000'
	[ "$(grep -c 'xfs loaded' out)" = 2 ]
	gives 0 log --boot -1 dir
}

@test "times: a change's own date, as text or JSON prints it, includes it" {
	scene odd odd
	mv odd history
	text=$(textpoke log --since 105 --until 106 history | cut -c -23)
	json=$(textpoke log --json --since 105 --until 106 history | jq -r .date)
	for date in "$text" "$json"; do
		ops 15 --since "$date" --until "$date"
		gives 0 blame --json xfs_iget --at "$date" history
		jq -se '.[0].op == 15' out
		gives 1 diff --since "$date" --until "$date" history
	done
}

@test "times: a range takes in both turns of a date that came twice" {
	scene stepped step
	mv stepped history
	ops '3 4 5 6 7 8 9 10 11 12 13' --since 00:01:44
	ops '13' --since -3s
}

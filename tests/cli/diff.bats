# SPDX-License-Identifier: GPL-2.0-only
load lib

@test "diff: shows what lasts, in whole instructions" {
	gives 1 diff --until 105 history
	said '3 sites changed, 1 region added, 0 removed'
	printed <<-'END'
		    optinsn-vfs_read+0x5  added optinsn_slot, 3 bytes at 0xffffffffc0010000
		    vfs_read              nop  ->  call schedule
		    vfs_read+0x5          push r15  ->  int3
		    cleanup               nop  ->  call schedule
	END
	gives 1 diff --since 104 --until 106 --symbol vfs_read history
	printed <<<'    vfs_read+0x5  push r15; sub rsp, 0x20  ->  jmp optinsn-vfs_read+0x5'
}

@test "diff: a change that was undone is none, whatever its slot left behind" {
	gives 0 diff --since 104 --until 111 history
	said 'no net change'
	[ ! -s out ]
	gives 0 diff --since 104 --until 111 --mechanism kprobe history
}

@test "diff: the old side has the names of its time" {
	gives 1 diff --since 106 --until 108 history
	printed <<-'END'
		    optinsn-vfs_read+0x5  removed optinsn_slot, 3 bytes at 0xffffffffc0010000
		    vfs_read+0x5          jmp optinsn-vfs_read+0x5  ->  push r15; sub rsp, 0x20
	END
}

@test "diff: one module in the place of another is not a patch" {
	gives 1 diff --json --since 110 --until 112 history
	[ "$(jq -sc 'map([.type, .name])' out)" = '[["region_del","snd_pcm"],["region_add","xfs"]]' ]
}

changed() {
	textpoke diff --json history "$@" | jq -sr 'map(.symbol) | join(" ")'
}

@test "diff: filters" {
	[ "$(changed --mechanism ftrace)" = 'vfs_read cleanup' ]
	[ "$(changed --mechanism resync)" = schedule ]
	[ "$(changed --comm modprobe)" = xfs ]
	[ "$(changed --module xfs)" = xfs ]
	[ "$(changed --symbol 'sch*')" = schedule ]
	gives 0 diff --pid 412 history
	refuses 'did you mean vfs_read?' diff --symbol vfs_raed history
}

@test "diff: equals the net effect of the log, on both architectures" {
	for arch in '' --arm64; do
		synth $arch --sites 20000 "big$arch"
		textpoke log --json --since 110 --until 170 --module kernel "big$arch" |
			jq -sc 'group_by(.addr)[] | [.[0].addr, .[0].old, last.new] | select(.[1] != .[2])' \
				>expected
		(($(wc -l <expected) > 20))
		gives 1 diff --json --since 110 --until 170 --module kernel "big$arch"
		jq -c '[.addr, .old, .new]' out | diff expected -
	done
}

@test "diff: a directory of segments gives what one file does" {
	synth --sites 100000 file
	synth --sites 100000 --cap 4M dir
	segments=(dir/*.journal)
	((${#segments[@]} > 2))
	gives 1 diff --since 120 file
	mv out expected
	gives 1 diff --since 120 dir
	diff expected out
}

@test "diff: both ends must be times at which the code is known" {
	refuses 'before its start; valid times are' diff --since 50 history
	refuses 'inside a gap' diff --until 115 history
	gives 1 diff --since 113 --until 116 history
	said 'the history has 1 gap'
}

@test "diff: instructions behind a probe are whole" {
	scene odd odd
	gives 1 diff --until 102 odd
	printed <<-'END'
		    vfs_read+0xb  mov rbp, rsp  ->  mov rdi, rsp
		    schedule+0xa  mov rbp, rsp  ->  mov rdi, rsp
		    cleanup       nop  ->  nop  (bytes 0f1f440000 to 0f1f440001)
		    kprobe_insn_page+0x1e  mov rbp, rsp  ->  mov rdi, rsp
	END
}

@test "diff: a date before a younger history means its start" {
	gives 1 diff history
	mv out expected
	for time in 2025-12-31 -1d -30s; do
		gives 1 diff --since "$time" history
		said "'$time' is before the start of this history; starting at 2026-01-01 00:01:40.000"
		diff expected out
	done
}

@test "diff: what only textpoke's own taps changed is no change" {
	scene own restarts
	gives 0 diff --until 104 own
	gives 0 diff --since 102 --until 104 own
	gives 1 diff own
	printed <<<'    schedule  nop  ->  call vfs_read'
	gives 1 diff --mechanism resync --until 104 own
	said '2 sites changed, 2 regions added'
}

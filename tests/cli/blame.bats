# SPDX-License-Identifier: GPL-2.0-only
load lib

@test "blame: names the last change to each instruction, even one that undid another" {
	gives 0 blame vfs_read history
	said 'the history has 1 gap'
	printed <<-'END'
		vfs_read at 0xffffffff81000000, as of 00:02:00.000 (120.000000000)
		  +0x0   call schedule  00:01:41.000  ftrace  tracer on  perf[431]
		  +0x5   push r15       00:01:48.000  kprobe  vfs_read+0x5 disarmed  perf[431]  (4 changes)
		  +0x7   sub rsp, 0x20  00:01:47.000  kprobe  vfs_read+0x5 unoptimised  perf[431]  (2 changes)
		  +0xb   mov rbp, rsp
		  +0xe   nop            00:01:44.000  jump_label  sched_schedstats off  sysctl[412]  (2 changes)
		  +0x10  mov rax, qword ptr [jiffies]
		  +0x17  jne vfs_read+0x5
		  +0x19  ret
	END
}

insns() {
	textpoke blame --json vfs_read history "$@" | jq -sr '.[1:3] | map(.insn) | join("; ")'
}

@test "blame: a probe that covers part of an instruction does not derail the rest" {
	[ "$(insns --at 104.9)" = 'push r15; sub rsp, 0x20' ]
	[ "$(insns --at 105)" = 'int3; sub rsp, 0x20' ]
	[ "$(insns --until 106)" = 'jmp optinsn-vfs_read+0x5; mov rbp, rsp' ]
}

authors() {
	textpoke blame --json vfs_read history "$@" | jq -sc 'map(.op // empty)'
}

@test "blame: --since and the filters choose the changes that count" {
	[ "$(authors)" = '[1,7,6,3]' ]
	[ "$(authors --since 104)" = '[7,6,3]' ]
	[ "$(authors --since 102 --until 103)" = '[2]' ]
	[ "$(authors --comm sysctl)" = '[3]' ]
}

@test "blame: each way to name a function" {
	for name in vfs_read+0x7 vfs_read+7 vfs_read+0x8/0x40 kernel:vfs_read+0x7 0xffffffff81000007 \
		FFFFFFFF81000009; do
		gives 0 blame "$name" history
		grep '^> +0x7 *sub rsp' out
	done
	for name in xfs:cleanup 'cleanup [xfs]'; do
		gives 0 blame "$name" history
		grep '^cleanup \[xfs\] at 0xffffffffc0000006' out
	done
	gives 0 blame optinsn-vfs_read+0x5 --at 106 history
	grep 'at 0xffffffffc0010000' out
}

@test "blame: a reused address has the name and the authors of its time" {
	gives 0 blame 0xffffffffc0000000 --at 110 history
	printed <<-'END'
		snd_open [snd_pcm] at 0xffffffffc0000000, as of 00:01:50.000 (110.000000000)
		> +0x0  jmp cleanup  00:01:50.000  static_call  sysctl[412]
		  +0x5  ret          00:01:49.000  module  snd_pcm loaded  modprobe[500]
	END
	gives 0 blame 0xffffffffc0000000 history
	printed <<-'END'
		xfs_iget [xfs] at 0xffffffffc0000000, as of 00:02:00.000 (120.000000000)
		> +0x0  nop  00:01:52.000  module  xfs loaded  modprobe[500]
		  +0x5  ret
	END
}

@test "blame: agrees with the log, on both architectures and across segments" {
	for arch in '' --arm64; do
		synth $arch --cap 1M --sites 100000 "dir$arch"
		at=$(textpoke log --json --symbol vfs_read "dir$arch" | jq -sr '.[length / 2 | floor].time')
		textpoke log --json --symbol vfs_read --until "$at" "dir$arch" |
			jq -sc 'group_by(.addr)[] | [length] + (last | [.addr, .new, .op, .time])' >expected
		[ "$(wc -l <expected)" = 2 ]
		textpoke blame --json vfs_read --at "$at" "dir$arch" |
			jq -c 'select(.op) | [.changes, .addr, .bytes, .op, .time]' | diff expected -
	done
}

@test "blame: a bad symbol is explained, with the candidates" {
	refuses "unknown symbol 'vfs_raed'; did you mean vfs_read?" blame vfs_raed history
	refuses 'did you mean vfs_read?' blame VFS_READ+0x5 history
	refuses 'did you mean do_work.isra.0?' blame do_work history
	refuses "unknown symbol 'z\\x1bz', and no function" blame $'z\ez' history
	refuses "'cleanup' is ambiguous" blame cleanup history
	said '0xffffffff810000c0  kernel:cleanup'
	said '0xffffffffc0000006  xfs:cleanup'
	refuses 'is not in that module' blame ext4:xfs_iget history
	refuses "'jiffies' is data" blame jiffies history
	refuses "past the function's end" blame vfs_read+0x40 history
	refuses 'no code at 0x1234' blame 0x1234 history
	refuses 'try --at between 2026-01-01 00:01:49.000 (109.000000000) and' blame snd_open history
	refuses 'name a function or an address' blame
}

@test "blame: a bad time is explained, with the valid range" {
	refuses 'before its start; valid times are 2026-01-01 00:01:40.000' blame vfs_read --at 99 history
	refuses 'after its end; valid times are' blame vfs_read --at 121 history
	refuses 'inside a gap (overflow); the code is known up to 2026-01-01 00:01:53.000' \
		blame vfs_read --at 114 history
	said 'again from 2026-01-01 00:01:56.000'
	refuses "cannot parse the time '2026-02-30'" blame vfs_read --at 2026-02-30 history
}

@test "blame: stops before a gap that never closes" {
	scene unfinished open
	gives 0 blame vfs_read unfinished
	said 'the history ends in a gap'
	grep '(118.000000000)' out
	refuses 'lasts to the end of the history' blame vfs_read --at 119 unfinished
}

@test "blame: says so if a block that may hold a change is damaged" {
	synth --workload flip damaged
	printf XXXX | dd of=damaged bs=1 seek=$(($(stat -c %s damaged) - 100)) conv=notrunc
	gives 0 blame vfs_read damaged
	said 'damaged block'
}

@test "blame: a probe that is older than the history derails nothing, while it is there or after" {
	scene odd odd
	mv odd history
	[ "$(insns --at 100)" = 'jmp kprobe_optinsn_page; mov rbp, rsp' ]
	[ "$(insns)" = 'push r15; sub rsp, 0x20' ]
	gives 0 blame --json schedule --at 100 history
	[ "$(jq -sr 'map(.insn) | join("; ")' out)" = 'nop; int3; mov rbp, rsp; ret' ]
}

@test "blame: what a damaged block may have changed is unknown up to the next baseline" {
	synth --workload flip --sites 30000 --cap 1M dir
	segments=(dir/*.journal)
	late=$(textpoke log --json "${segments[1]}" | jq -sr '.[10].time')
	textpoke image --at "$late" -o expected dir
	early=$(textpoke log --json "${segments[0]}" | jq -sr '.[-10].time')
	printf XXXX | dd of="${segments[0]}" bs=1 seek=200000 conv=notrunc
	refuses 'inside a gap (damaged)' blame vfs_read --at "$early" dir
	refuses 'inside a gap (damaged)' diff --until "$early" dir
	gives 0 image --at "$late" -o found dir
	cmp expected found
}

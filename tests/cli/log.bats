# SPDX-License-Identifier: GPL-2.0-only
load lib

@test "log: an operation is one line, however its events interleave" {
	gives 0 log --until 116 history
	printed <<-'END'
		00:01:41.000  ftrace  tracer on  2 sites  perf[431]
		00:01:42.000  jump_label  sched_schedstats on  1 site  sysctl[412]
		00:01:44.000  jump_label  sched_schedstats off  1 site  sysctl[412]
		00:01:45.000  kprobe  vfs_read+0x5 armed  1 site, added optinsn-vfs_read+0x5  perf[431]
		00:01:46.000  kprobe  vfs_read+0x5 optimised  1 site  perf[431]
		00:01:47.000  kprobe  vfs_read+0x5 unoptimised  2 sites  perf[431]
		00:01:48.000  kprobe  vfs_read+0x5 disarmed  1 site, removed optinsn-vfs_read+0x5  perf[431]
		00:01:49.000  module  snd_pcm loaded  added snd_pcm, 64 KiB written  modprobe[500]
		00:01:50.000  static_call  1 site at snd_open  sysctl[412]
		00:01:51.000  module  snd_pcm freed  removed snd_pcm  modprobe[500]
		00:01:52.000  module  xfs loaded  added xfs, 64 KiB written  modprobe[500]
		00:01:56.000  lost  overflow  7 changes since 00:01:53.000
		00:01:56.000  resync  1 site at schedule  perf[431]
	END
}

@test "log -v: sites go under their own operation, and then its stack" {
	gives 0 log -v --until 103 history
	printed <<-'END'
		00:01:41.000  ftrace  tracer on  2 sites  perf[431]
		    vfs_read      nop  ->  call schedule
		    cleanup       nop  ->  call schedule
		00:01:42.000  jump_label  sched_schedstats on  1 site  sysctl[412]
		    vfs_read+0xe  nop  ->  jmp vfs_read+0x19
		        from schedule+0x5
		        from vfs_read+0x19
	END
}

@test "log -v: a breakpoint shows the whole instruction, and fresh code is summed up" {
	gives 0 log -v --since 105 --until 109 history
	sed -i '/^2026/d' out
	printed <<-'END'
		    optinsn-vfs_read+0x5  added optinsn_slot, 3 bytes at 0xffffffffc0010000
		    vfs_read+0x5          push r15  ->  int3
		    vfs_read+0x5          int3  ->  jmp optinsn-vfs_read+0x5
		    vfs_read+0x5          jmp optinsn-vfs_read+0x5  ->  int3
		    vfs_read+0x6          .byte f6 ff 00 3f  ->  .byte 57 48 83 ec
		    vfs_read+0x5          int3  ->  push r15
		    optinsn-vfs_read+0x5  removed optinsn_slot, 3 bytes at 0xffffffffc0010000
		    snd_pcm               added module, 64 KiB at 0xffffffffc0000000
	END
}

@test "log -v: reads an arm64 journal" {
	synth --arm64 arm64
	gives 0 log -v --symbol vfs_read arm64
	grep -E '^ +vfs_read +nop  ->  bl vfs_read\+0x10$' out
}

@test "log --json: each type has its fields" {
	gives 0 log --json history
	jq -se '
		(map(select(.op == 2))[0] == {
			type: "poke", time: "102.000000000", date: "2026-01-01T00:01:42.000000+00:00",
			op: 2, mechanism: "jump_label", action: "on", cause: "sched_schedstats",
			cpu: 1, pid: 412, tid: 412, comm: "sysctl",
			stack: ["schedule+0x5", "vfs_read+0x19"],
			addr: "0xffffffff8100000e", symbol: "vfs_read+0xe", old: "6690", new: "eb09" })
		and (.[0] | .time == "101.000000000" and has("cause") and .cause == null)
		and (map(select(.op == 8) | [.type, .name, .size, .module, .old, (.new | length)]) == [
			["region_add", "snd_pcm", 65536, null, null, 0],
			["poke", null, null, "snd_pcm", "", 65536],
			["poke", null, null, "snd_pcm", "", 65536]])
		and (map(select(.type == "lost") | [.time, .since, .count, .reason]) ==
			[["116.000000000", "113.000000000", 7, "overflow"]])' out
}

@test "log: the summary, -v, --json and --stat count the same sites" {
	synth --sites 30000 big
	sites=$(textpoke log --json big | jq -n '[inputs | select((.old // "") != "")] | length')
	((sites > 20000))
	[ "$(textpoke log -v big | grep -c -- '  ->  ')" = "$sites" ]
	[ "$(textpoke log big | grep -oE '[0-9]+ site' | awk '{ n += $1 } END { print n }')" = "$sites" ]
	[ "$(textpoke log --stat --json big | jq 'select(.type == "total").sites')" = "$sites" ]
}

@test "log: hostile names stay text" {
	for options in '' -v --json --stat '--stat --json'; do
		# shellcheck disable=SC2086
		gives 0 log $options history
		iconv -f UTF-8 -t UTF-8 out >/dev/null
		[ "$(grep -cP '[\x00-\x1f\x7f]|\xc2[\x80-\x9f]' out)" = 0 ]
	done
	gives 0 log --pid 666 history
	grep -F 'a"b\\c\x1b[2J\x0a\xff\xc2\x9bé[666]' out
	gives 0 log --json --pid 666 history
	jq -se '.[1] | [.comm, .cause, .symbol] | unique == ["a\"b\\c\u001b[2J\n\ufffd\u009b\u00e9"]' out
}

@test "log: colour only on a terminal, and not with NO_COLOR" {
	[[ $(TERM=xterm NO_COLOR='' script -qc 'textpoke log history' /dev/null) = *$'\e['* ]]
	[[ $(TERM=xterm NO_COLOR=1 script -qc 'textpoke log history' /dev/null) != *$'\e'* ]]
	[[ $(TERM=xterm NO_COLOR='' script -qc 'textpoke log --json history' /dev/null) != *$'\e'* ]]
}

@test "log: filters" {
	ops '2 3' --mechanism Jump-Label
	ops '1 9' --mechanism FTRACE,static_call
	ops '1 9' --mechanism ftrace --mechanism static_call
	ops '1 2 3 4 5 6 7' --symbol vfs_read
	ops '2 3' --symbol vfs_read+0xe
	ops '8 9 10 12' --symbol 's[cn]*'
	ops '4 7' --symbol 'optinsn-*'
	ops '11' --symbol xfs:cleanup
	ops '8 9 10' --module snd-pcm
	ops '1 2 3 4 5 6 7 12 13' --module kernel
	ops '2 3 9' --pid 412
	ops '1 4 5 6 7 12' --pid 433
	ops '8 10 11' --comm 'mod*'
	ops '9' --comm sysctl --module '*pcm'
}

@test "log: a filter counts only the sites that pass, and never hides a loss" {
	gives 0 log --symbol cleanup --mechanism ftrace history
	printed <<-'END'
		00:01:43.000  ftrace  tracer on  1 site  perf[431]
		00:01:56.000  lost  overflow  7 changes since 00:01:53.000
	END
}

@test "log: bad filters are explained" {
	refuses "unknown mechanism 'jump'; the mechanisms are other, jump_label," log --mechanism jump
	refuses "'12x' is not a process id" log --pid 12x history
	refuses 'empty value' log --comm a,,b history
	gives 0 log --symbol vfs_raed history
	said "unknown symbol 'vfs_raed'; did you mean vfs_read?"
	gives 0 log --symbol snd_open --pid 1 history
	said 'no changes to show'
}

@test "log: each way to write a time" {
	for time in 111 110.5 '2026-01-01 00:01:51' 00:01:50.5 2026-01-01T01:01:51+01:00 \
		@1767225711 -9s '9 seconds ago'; do
		ops '10 11 12 13' --since "$time"
	done
	TZ=EST5 ops '10 11 12 13' --since '2025-12-31 19:01:51'
	ops '5' --since 106 --until 106
	ops '1' --since 1 --until 101
	ops '13' --since 117 --until tomorrow
}

@test "log: relative times count from now while the journal grows" {
	gives 0 log --since -1m history
	said 'counting from the end of the history, 2026-01-01 00:02:00.000'
	scene growing sh -c 'textpoke log --json --since -1m growing; [ $? = 2 ]' >out 2>err
	[ ! -s out ]
	said 'the history is true only up to 2026-01-01 00:02:00.000'
}

@test "log: bad times are explained" {
	range='valid times are 2026-01-01 00:01:40.000 (100.000000000) to 2026-01-01 00:02:00.000'
	refuses "cannot parse the time 'teatime'" log --since teatime history
	refuses "outside the history, after its end; $range" log --since 121 history
	refuses "outside the history, before its start; $range" log --until 2025-06-01 history
	refuses "--since '110' is later than --until '105'" log --since 110 --until 105 history
}

@test "log: a range within a gap shows the loss" {
	gives 0 log --since 114 --until 114.5 history
	said 'inside a gap'
	printed <<<'00:01:56.000  lost  overflow  7 changes since 00:01:53.000'
}

@test "log --stat: the key that flips most comes first" {
	gives 0 log --stat history
	head -1 out | grep -x '13 operations and 12 sites in 20.0 s, .* lost on 1 occasion'
	gives 0 log --stat --mechanism jump_label,ftrace history
	sed -n 4p out | grep -E '^ +2 +2 +6.0/min +\|  # #  *\|  sched_schedstats \(jump_label\)$'
	synth --workload flip --sites 600 flip
	textpoke log --stat --json flip | jq -se '
		.[1] | .cause == "key_0" and .operations == 600 and (.histogram | add == 600 and min > 15)'
}

@test "log: the default journal is named, and a boot can be chosen" {
	mv history textpoke.journal
	gives 0 log
	said 'reading ./textpoke.journal'
	synth --cap 10M --seed 1 --workload tracer dir
	synth --cap 10M --seed 2 --workload flip dir
	[ "$(textpoke log --json dir | jq -r .mechanism | uniq)" = jump_label ]
	[ "$(textpoke log --json --boot -1 dir | jq -r .mechanism | uniq)" = ftrace ]
}

@test "log: a bad journal, a cut one and a full disk are reported" {
	seq 1000 >other
	refuses other log other
	refuses "unexpected argument 'b'" log a b
	synth whole
	head -c -100 whole >short
	gives 0 log short
	[ -s out ]
	said short
	[ "$(textpoke log whole 2>&1 >/dev/full | grep -c 'cannot write the output')" = 1 ]
}

@test "log: journals that were joined together are refused, with the way to part them" {
	synth second
	cat history second >joined
	refuses "joined is several journals joined together" log joined
	refuses "'head -c $(stat -c %s history)' for the first" diff joined
	tail -c "$(grep -o 'tail -c +[0-9]*' err | cut -d ' ' -f 3)" joined | cmp - second
}

@test "log -v: a resync shows whole instructions, also behind a probe, and alike ones their bytes" {
	scene odd odd
	gives 0 log -v --mechanism resync odd
	grep -x '.*  resync  4 sites from vfs_read+0xd' out
	sed -i '/^2026/d' out
	printed <<-'END'
		    vfs_read+0xb  mov rbp, rsp  ->  mov rdi, rsp
		    schedule+0xa  mov rbp, rsp  ->  mov rdi, rsp
		    cleanup       nop  ->  nop  (bytes 0f1f440000 to 0f1f440001)
		    kprobe_insn_page+0x1e  mov rbp, rsp  ->  mov rdi, rsp
	END
}

@test "log: the end of a module's init text does not read as an unload" {
	scene odd odd
	gives 0 log --since 104 --until 104 odd
	printed <<<"00:01:44.000  module  xfs init ended  removed xfs's init text  modprobe[500]"
}

@test "log --stat: keys of one name have a row each, and one key has one" {
	scene odd odd
	gives 0 log --stat --json --mechanism jump_label odd
	jq -r 'select(.type == "cause") | "\(.operations) \(.cause) \(.symbol)"' out >rows
	diff - rows <<-'END'
		3 jiffies null
		2 ___once_key.1 xfs_iget
		2 cleanup xfs_iget
		1 ___once_key.1 do_work.isra.0
		1 cleanup do_work.isra.0
	END
	gives 0 log --stat odd
	grep -E '^ +2 +2 .*\|  ___once_key.1 at xfs_iget \(jump_label\)$' out
}

@test "log: textpoke's own taps are nobody's change, unless resyncs are asked for" {
	scene own restarts
	gives 0 log own
	[ "$(awk '{ print $3 }' out | xargs)" = 'lost lost ftrace' ]
	gives 0 log --stat own
	grep '^1 operation and 1 site' out
	gives 0 log --mechanism resync own
	[ "$(grep -c 'resync  textpoke  2 sites' out)" = 2 ]
	gives 0 log --json own
	[ "$(grep -c '"cause":"textpoke"' out)" = 6 ]
}

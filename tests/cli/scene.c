// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: scene PATH [open | step | odd | restarts | COMMAND...]
 *
 * Writes a short x86-64 history in which each awkward case occurs once, a
 * second apart, from 100 s after a boot at 2026-01-01 00:00 UTC.  With "open",
 * it ends in a gap, and with "step", with the clock set back by 15 s.  A command
 * runs while the journal is still being written.
 * "odd" is another history, of what is easily shown wrongly, and "restarts" one
 * in which textpoke's own taps move.
 *
 * $BOOT_ID names the boot, and $BOOT_DELAY puts it that many seconds later.
 */
#include <elf.h>
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "journal/writer.h"
#include "synth/synth.h"

#define TEXT	SYNTH_TEXT
#define MODULE	SYNTH_MODULES
#define SLOT	(MODULE + 0x10000)
#define JIFFIES (TEXT + 0x2000)
#define NOP5	"\x0f\x1f\x44\x00\x00"
#define HOSTILE "a\"b\\c\033[2J\n\xff\xc2\x9b\xc3\xa9"

#define patch(addr, old, new) send_poke(addr, sizeof(new) - 1, old, new)

static const struct task sysctl = { 412, 412, "sysctl" }, perf = { 431, 433, "perf" },
			 modprobe = { 500, 500, "modprobe" }, hostile = { 666, 666, HOSTILE };

static struct writer *writer;
static struct event event;

static void check(int err)
{
	if (err)
		errx(1, "%s", error_text(err));
}

static void send(enum event_type type)
{
	event.type = type;
	event.seq++;
	check(writer_put(writer, &event));
}

static void act(u64 second, u64 op, enum textpoke_mechanism mechanism, const char *cause,
		enum textpoke_action action, struct task task)
{
	event = (struct event){ .seq = event.seq,
				.time = second * NSEC_PER_SEC,
				.op = op,
				.mechanism = mechanism,
				.cause = cause,
				.action = action,
				.cpu = 1,
				.task = task };
}

static void send_poke(u64 addr, u32 len, const void *old, const void *new)
{
	struct poke poke = { addr, len, old, new };

	event.pokes.count = 1;
	event.pokes.items = &poke;
	send(EVENT_POKES);
	event.pokes.items = NULL;
}

static void send_region(enum event_type type, u64 addr, u64 size, enum region_kind kind,
			const char *name)
{
	event.region = (struct region){ addr, size, kind, 0, name };
	send(type);
}

static void send_symbols(const char *module, const struct symbol *symbols, size_t count)
{
	event.symbols.module = module;
	event.symbols.items = symbols;
	event.symbols.count = count;
	send(EVENT_SYMBOLS);
	event.symbols.items = NULL;
}

/* At that @second, the wall clock says that so many have passed since the boot. */
static void set_clock(u64 second, u64 passed)
{
	u64 delay = strtoull(getenv("BOOT_DELAY") ?: "", NULL, 10);

	event.time = second * NSEC_PER_SEC;
	event.clocks = (struct textpoke_clocks){
		.perf = event.time,
		.realtime = SYNTH_BOOT_TIME + (delay + passed) * NSEC_PER_SEC,
	};
	send(EVENT_CLOCK);
}

static void send_baseline(void)
{
	static const char vfs_read[] = NOP5 "\x41\x57"			   /* +0x5 push r15 */
					    "\x48\x83\xec\x20"		   /* +0x7 sub rsp, 0x20 */
					    "\x48\x89\xe5"		   /* +0xb mov rbp, rsp */
					    "\x66\x90"			   /* +0xe */
					    "\x48\x8b\x05\xe9\x1f\x00\x00" /* +0x10 load jiffies */
					    "\x75\xec"			   /* +0x17 jne +0x5 */
					    "\xc3";
	static const struct symbol symbols[] = {
		{ TEXT, "vfs_read", 'T' },	 { TEXT + 0x40, "schedule", 'T' },
		{ TEXT + 0x80, "cleanup", 't' }, { TEXT + 0xc0, "cleanup", 't' },
		{ TEXT + 0x100, HOSTILE, 't' },	 { TEXT + 0x140, "do_work.isra.0", 't' },
		{ JIFFIES, "jiffies", 'D' },	 { JIFFIES + 8, "_end", 'B' },
	};
	u8 page[4096];

	event = (struct event){ .baseline = true };
	set_clock(SYNTH_START / NSEC_PER_SEC, SYNTH_START / NSEC_PER_SEC);
	send_region(EVENT_REGION_ADD, TEXT, sizeof(page), REGION_KERNEL, "kernel");
	send_region(EVENT_REGION_ADD, SLOT, sizeof(page), REGION_POOL, "");
	send_symbols("", symbols, ARRAY_SIZE(symbols));
	memset(page, 0xcc, sizeof(page));
	send_poke(SLOT, sizeof(page), NULL, page);
	for (size_t at = 0x40; at <= 0x140; at += 0x40)
		memcpy(page + at, NOP5 "\xc3", sizeof(NOP5));
	memcpy(page, vfs_read, sizeof(vfs_read) - 1);
	send_poke(TEXT, sizeof(page), NULL, page);
}

/* A key flips amid a tracer's batches, of which only the last knows the cause. */
static void interleave(void)
{
	static const u64 frames[] = { TEXT + 0x45, TEXT + 0x19 };

	act(101, 1, TEXTPOKE_FTRACE, NULL, TEXTPOKE_NO_ACTION, perf);
	patch(TEXT, NOP5, "\xe8\x3b\x00\x00\x00");
	act(102, 2, TEXTPOKE_JUMP_LABEL, "sched_schedstats", TEXTPOKE_ON, sysctl);
	event.frames = frames;
	event.nr_frames = ARRAY_SIZE(frames);
	patch(TEXT + 0xe, "\x66\x90", "\xeb\x09");
	act(103, 1, TEXTPOKE_FTRACE, "tracer", TEXTPOKE_ON, perf);
	patch(TEXT + 0x80, NOP5, "\xe8\xbb\xff\xff\xff");
	act(104, 3, TEXTPOKE_JUMP_LABEL, "sched_schedstats", TEXTPOKE_OFF, sysctl);
	patch(TEXT + 0xe, "\xeb\x09", "\x66\x90");
}

static void probe(void)
{
	static const char cause[] = "vfs_read+0x5", slot[] = "optinsn-vfs_read+0x5";

	act(105, 4, TEXTPOKE_KPROBE, cause, TEXTPOKE_PREPARED, perf);
	send_region(EVENT_REGION_ADD, SLOT, 3, REGION_OPTINSN_SLOT, slot);
	send_poke(SLOT, 3, NULL, "\x41\x57\xc3");
	event.action = TEXTPOKE_ARMED;
	patch(TEXT + 5, "\x41", "\xcc");
	act(106, 5, TEXTPOKE_KPROBE, cause, TEXTPOKE_OPTIMISED, perf);
	patch(TEXT + 5, "\xcc\x57\x48\x83\xec", "\xe9\xf6\xff\x00\x3f");
	act(107, 6, TEXTPOKE_KPROBE, cause, TEXTPOKE_UNOPTIMISED, perf);
	patch(TEXT + 5, "\xe9", "\xcc");
	patch(TEXT + 6, "\xf6\xff\x00\x3f", "\x57\x48\x83\xec");
	act(108, 7, TEXTPOKE_KPROBE, cause, TEXTPOKE_DISARMED, perf);
	patch(TEXT + 5, "\xcc", "\x41");
	send_region(EVENT_REGION_DEL, SLOT, 3, REGION_OPTINSN_SLOT, slot);
}

static void load(u64 second, u64 op, const char *module, const char *function)
{
	const struct symbol symbols[] = { { MODULE, function, 't' },
					  { MODULE + 6, "cleanup", 't' } };
	static u8 code[2 * POKE_MAX];

	memset(code, 0xcc, sizeof(code));
	memcpy(code, NOP5 "\xc3\xc3", sizeof(NOP5) + 1);
	act(second, op, TEXTPOKE_MODULE, module, TEXTPOKE_LOADED, modprobe);
	send_region(EVENT_REGION_ADD, MODULE, sizeof(code), REGION_MODULE, module);
	send_symbols(module, symbols, ARRAY_SIZE(symbols));
	send_poke(MODULE, POKE_MAX, NULL, code);
	send_poke(MODULE + POKE_MAX, POKE_MAX, NULL, code + POKE_MAX);
}

static void reuse_module_memory(void)
{
	load(109, 8, "snd_pcm", "snd_open");
	act(110, 9, TEXTPOKE_STATIC_CALL, NULL, TEXTPOKE_NO_ACTION, sysctl);
	patch(MODULE, NOP5, "\xe9\x01\x00\x00\x00");
	act(111, 10, TEXTPOKE_MODULE, "snd_pcm", TEXTPOKE_FREED, modprobe);
	send_region(EVENT_REGION_DEL, MODULE, 2UL * POKE_MAX, REGION_MODULE, "snd_pcm");
	load(112, 11, "xfs", "xfs_iget");
}

static void lose(u64 since, u64 second)
{
	act(second, 12, TEXTPOKE_RESYNC, NULL, TEXTPOKE_NO_ACTION, perf);
	event.lost = (struct textpoke_lost){ .since = since * NSEC_PER_SEC, .count = 7 };
	send(EVENT_LOST);
}

/* Both are older than the history: a jump over two instructions, and a breakpoint on one. */
static void send_old_probes(void)
{
	const u64 detour = SLOT + 0x1000, slot = SLOT + 0x2000;

	send_region(EVENT_REGION_ADD, detour, 4096, REGION_POOL, "kprobe_optinsn_page");
	send_poke(detour, 12, NULL, "\x90\x41\x57\x48\x83\xec\x20\xe9\xff\xef\xfe\xc0");
	send_poke(TEXT + 5, 5, NULL, "\xe9\xf6\x0f\x01\x3f");
	send_region(EVENT_REGION_ADD, slot, 4096, REGION_POOL, "kprobe_insn_page");
	send_poke(slot + 15, 6, NULL, "\xb8\x01\x00\x00\x00\xcc");
	send_poke(slot + 30, 4, NULL, "\x48\x89\xe5\xcc");
	send_poke(TEXT + 0x45, 9, NULL, "\xcc\x01\x00\x00\x00\x48\x89\xe5\xc3");
}

static void resync_within_instructions(void)
{
	lose(101, 102);
	event.task = (struct task){};
	patch(TEXT + 0xd, "\xe5", "\xe7");
	patch(TEXT + 0x4c, "\xe5", "\xe7");
	patch(TEXT + 0x84, "\x00", "\x01");
	patch(SLOT + 0x2000 + 32, "\xe5", "\xe7");
	send(EVENT_RESYNCED);
}

static void run_init(void)
{
	load(103, 13, "xfs", "xfs_iget");
	send_region(EVENT_REGION_ADD, SLOT + 0x8000, 4096, REGION_MODULE_INIT, "xfs");
	act(104, 14, TEXTPOKE_MODULE, "xfs", TEXTPOKE_FREED, modprobe);
	send_region(EVENT_REGION_DEL, SLOT + 0x8000, 4096, REGION_MODULE_INIT, "xfs");
}

/* The last key has one name and two sites, and its times lie between two microseconds. */
static void flip_namesakes(void)
{
	static const char *const keys[] = { "___once_key.1", "cleanup", "jiffies" };
	u64 op = 15;

	for (size_t i = 0; i < 3 * ARRAY_SIZE(keys); i++, op++) {
		act(105 + i, op, TEXTPOKE_JUMP_LABEL, keys[i / 3], TEXTPOKE_ON, sysctl);
		event.time += 123456789;
		if (i % 3 < 2)
			patch(i % 3 ? TEXT + 0x140 : MODULE, NOP5, "\xe9\x00\x00\x00\x00");
		else
			patch(MODULE, "\xe9\x00\x00\x00\x00", NOP5);
	}
}

static void tell_odd_story(void)
{
	send_old_probes();
	resync_within_instructions();
	run_init();
	flip_namesakes();
	act(115, 30, TEXTPOKE_KPROBE, "vfs_read+0x5", TEXTPOKE_UNOPTIMISED, perf);
	patch(TEXT + 5, "\xe9\xf6\x0f\x01\x3f", "\x41\x57\x48\x83\xec");
}

static void restart(u64 second, const char *old, const char *new)
{
	lose(second - 1, second);
	event.cause = OWN_CAUSE;
	event.op = second;
	send_region(EVENT_REGION_ADD, MODULE + second * 4096, 4096, REGION_TRAMPOLINE, "tap");
	send_poke(TEXT + 0x40, 5, old, new);
	send_poke(TEXT + 0x80, 5, old, new);
	send(EVENT_RESYNCED);
}

static void tell_of_restarts(void)
{
	restart(102, NOP5, "\xe8\x01\x00\x00\x00");
	restart(104, "\xe8\x01\x00\x00\x00", "\xe8\x02\x00\x00\x00");
	act(105, 105, TEXTPOKE_FTRACE, "tracer", TEXTPOKE_ON, perf);
	patch(TEXT + 0x40, "\xe8\x02\x00\x00\x00", "\xe8\xbb\xff\xff\xff");
}

static void tell_story(void)
{
	interleave();
	probe();
	reuse_module_memory();
	lose(113, 116);
	patch(TEXT + 0x40, NOP5, "\xe9\x00\x00\x00\x00");
	send(EVENT_RESYNCED);
	act(117, 13, TEXTPOKE_BPF, HOSTILE, TEXTPOKE_UPDATED, hostile);
	patch(TEXT + 0x100, NOP5, "\xe9\x00\x00\x00\x00");
}

static int run(char **command)
{
	pid_t child;
	int status;

	if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) ||
	    waitpid(child, &status, 0) < 0)
		errx(1, "cannot run %s", command[0]);
	return status;
}

int main(int argc, char **argv)
{
	struct identity identity = { .machine = EM_X86_64, .page_size = 4096, .stext = TEXT };

	if (argc < 2)
		errx(1, "name the journal");
	snprintf(identity.boot_id, sizeof(identity.boot_id), "%s", getenv("BOOT_ID") ?: "");
	check(writer_open(&writer, argv[1], &identity));
	send_baseline();
	if (argc > 2 && !strcmp(argv[2], "odd"))
		tell_odd_story();
	else if (argc > 2 && !strcmp(argv[2], "restarts"))
		tell_of_restarts();
	else
		tell_story();
	if (argc > 2 && !strcmp(argv[2], "open"))
		lose(118, 119);
	if (argc > 2 && !strcmp(argv[2], "step"))
		set_clock(118, 103);
	event.time = 120 * NSEC_PER_SEC;
	send(EVENT_MARK);
	if (argc > 3 && (writer_flush(writer, false) || run(argv + 2)))
		return 1;
	return writer_close(writer) ? 1 : 0;
}

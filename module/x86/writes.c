// SPDX-License-Identifier: GPL-2.0-only
/*
 * x86-64 patches live instructions in batches, under text_mutex: INT3 on every
 * site, a sync of all CPUs, the tails, a second sync, the first bytes, a third.
 * We copy the batch at its start, when the old bytes are still there, and
 * report it at the second sync, because a trace decodes only if the change is
 * dated while the site holds INT3.
 */
#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/sched/clock.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "barrier.h"
#include "bpf.h"
#include "code.h"
#include "compat/compat.h"
#include "emit.h"
#include "ftrace.h"
#include "keys.h"
#include "kprobes.h"
#include "pages.h"
#include "publish.h"
#include "ranges.h"
#include "witness.h"
#include "writes.h"

#define QUEUE_MAX 256
#define JCC_SIZE  6
#define JCC_FIRST 0x0f
#define LOCK_BYTE 0xf0

/* Bytes that save registers, and are the same wherever they are copied to. */
#define TEMPLATE_PREFIX 32

/* The kernel's private entry of a batch.  The self-test checks that it is still this. */
struct queued_site {
	s32 offset; /* from _stext */
	s32 displacement;
	u8 len;
	u8 opcode;
	u8 text[5]; /* of a 6-byte Jcc, all but the first byte */
	u8 old;
};

struct queue {
	struct queued_site sites[QUEUE_MAX];
	int count;
};

static unsigned long kernel_queue;

/* The batch under way.  Under text_mutex, but any CPU's sync may compare @task with itself. */
static struct {
	struct task_struct *task;
	unsigned int syncs;
	unsigned int count, of_key; /* the first sites may be a key's that another task queued */
	bool in_bpf;		    /* the last is in code that may be copied meanwhile */
	struct cause cause;
	struct textpoke_site sites[QUEUE_MAX];
} batch;

/* For a site at the end of a page, and until the layout of the queue is proven. */
static noinline bool fetch_old_bytes(struct textpoke_site *site, unsigned int len)
{
	return len <= JCC_SIZE &&
	       !copy_from_kernel_nofault(site->old_bytes, (void *)(unsigned long)site->addr, len);
}

static __always_inline bool stage_site(struct textpoke_site *site, const struct queued_site *queued)
{
	/* A probe's address can be a few bytes past its symbol. */
	unsigned long addr = (ranges_kernel_text & PAGE_MASK) + queued->offset;

	site->addr = addr;
	site->len = queued->len;
	if (likely(offset_in_page(addr) <= PAGE_SIZE - TEXTPOKE_SITE_MAX &&
		   !READ_ONCE(selftest_running)))
		memcpy(site->old_bytes, (void *)addr, TEXTPOKE_SITE_MAX);
	else if (!fetch_old_bytes(site, queued->len))
		return false;

	if (likely(queued->len < JCC_SIZE)) {
		memcpy(site->new_bytes, queued->text, sizeof(queued->text));
		return true;
	}
	site->new_bytes[0] = JCC_FIRST;
	memcpy(site->new_bytes + 1, queued->text, sizeof(queued->text));
	return queued->len == JCC_SIZE;
}

static __always_inline void end_batch(void)
{
	if (unlikely(batch.in_bpf))
		code_patch_end();
	WRITE_ONCE(batch.task, NULL);
}

static noinline void lose_batch(unsigned int count)
{
	end_batch();
	emit_lost(TEXTPOKE_LOST_MISSED, count, local_clock());
}

static noinline void find_cause_of_rest(void)
{
	const struct textpoke_site *site = &batch.sites[batch.of_key];

	/* Of all that patch in batches, only ftrace can do so with no tap of ours knowing. */
	if (!cause_of_write(site->addr, &batch.cause))
		cause_set(&batch.cause, cause_may_be_lost() ? TEXTPOKE_OTHER : TEXTPOKE_FTRACE,
			  TEXTPOKE_NO_ACTION, 0);

	/* BPF patches one site at a time, and at the end of any key's. */
	batch.in_bpf = batch.cause.mechanism == TEXTPOKE_BPF && batch.of_key == batch.count - 1;
	if (batch.in_bpf)
		code_patch_begin(site);
}

static __always_inline void stage_batch(const struct queued_site *queued, unsigned int count)
{
	unsigned int i;

	if (!count)
		return;
	if (unlikely(batch.task && batch.syncs < 2))
		lose_batch(batch.count);
	if (unlikely(count > QUEUE_MAX))
		return lose_batch(count);
	for (i = 0; i < count; i++)
		if (unlikely(!stage_site(&batch.sites[i], &queued[i])))
			return lose_batch(count);

	batch.count = count;
	batch.syncs = 0;
	WRITE_ONCE(batch.task, current);
	batch.of_key = key_count_sites(batch.sites, count);

	batch.in_bpf = false;
	if (batch.of_key < count)
		find_cause_of_rest();
}

static void on_batch(struct pt_regs *regs)
{
	stage_batch((void *)argument(regs, 0), argument(regs, 1));
}

static void on_queue_flush(struct pt_regs *regs)
{
	const struct queue *queue = (void *)kernel_queue;

	stage_batch(queue->sites, queue->count);
}

static noinline void report_batch(void)
{
	if (batch.of_key)
		publish_sites(key_cause(), batch.sites, batch.of_key, smp_processor_id());
	if (unlikely(batch.in_bpf))
		code_report_patch(&batch.cause);
	else if (batch.of_key < batch.count)
		publish_sites(&batch.cause, batch.sites + batch.of_key, batch.count - batch.of_key,
			      smp_processor_id());
}

static void on_sync(struct pt_regs *regs)
{
	if (READ_ONCE(batch.task) != current || !in_task())
		return;
	if (++batch.syncs == 2)
		report_batch();
	else if (batch.syncs == 3)
		end_batch();
}

static bool is_step_of_batch(unsigned long addr)
{
	return batch.task == current && addr >= batch.sites[0].addr &&
	       addr <= batch.sites[batch.count - 1].addr + 1;
}

/* 6.13 and 6.14 patch a module before it can run.  Its image, later, has the result. */
static bool can_run(unsigned long addr)
{
	unsigned long end;

	return arch_is_executable(addr, &end);
}

/* @maker is the mechanism that puts new code in place through this function. */
static void report_copy(struct pt_regs *regs, enum textpoke_mechanism maker)
{
	struct cause cause = cause_of(TEXTPOKE_OTHER, TEXTPOKE_NO_ACTION, 0);
	unsigned long addr = argument(regs, 0), len = argument(regs, 2);
	const void *src = (void *)argument(regs, 1);

	if (report_claimed_code(addr, len, maker, &cause)) {
		code_report_fresh(&cause, addr, src, len);
	} else if (can_run(addr)) {
		cause_of_write(addr, &cause);
		code_report_write(&cause, addr, src, 0, len);
	}
}

static void on_poke(struct pt_regs *regs)
{
	/* Most compilers inline these calls into the batch, but none has to. */
	if (!is_step_of_batch(argument(regs, 0)))
		report_copy(regs, TEXTPOKE_KPROBE);
}

/* Like text_poke_set(), this is entered before it takes text_mutex. */
static void on_copy(struct pt_regs *regs)
{
	barrier_expect_write(argument(regs, 0), (void *)argument(regs, 1), 0, argument(regs, 2));
	report_copy(regs, TEXTPOKE_BPF);
}

/*
 * Call thunks come here directly, and alone are allowed into the kernel's own
 * text.  All else has been through on_copy(), however long ago.
 */
static void on_copy_locked(struct pt_regs *regs)
{
	bool is_thunk = (u8)argument(regs, 3);

	if (is_thunk &&
	    memcmp((void *)argument(regs, 0), (void *)argument(regs, 1), argument(regs, 2)))
		report_copy(regs, TEXTPOKE_OTHER);
}

static void on_bpf_invalidate(struct pt_regs *regs)
{
	cause_claim(CLAIM_BULK, &(struct claim){ .addr = argument(regs, 0) });
}

/* This poisons what is freed: by BPF, and on 6.15 by the kernel's cache of executable memory. */
static void on_set(struct pt_regs *regs)
{
	unsigned long addr = argument(regs, 0);
	struct claim claim;
	bool by_bpf = cause_find(CLAIM_BULK, &claim) && claim.addr == addr;

	cause_release(CLAIM_BULK);
	if (can_run(addr))
		report_poisoning(by_bpf ? TEXTPOKE_BPF : TEXTPOKE_OTHER, addr, argument(regs, 2),
				 (u8)argument(regs, 1) * 0x01010101U);
}

/* ftrace makes a trampoline from a copy of one of these. */
static unsigned long ftrace_templates[2];

static bool copies_ftrace_template(unsigned long addr)
{
	u8 start[TEMPLATE_PREFIX];
	unsigned int i;

	if (copy_from_kernel_nofault(start, (void *)addr, sizeof(start)))
		return false;
	/* A symbol is found past its landing pad, which is copied too.  Functions are aligned. */
	for (i = 0; i < ARRAY_SIZE(ftrace_templates); i++)
		if (!memcmp(start, (void *)ALIGN_DOWN(ftrace_templates[i], 8), sizeof(start)))
			return true;
	return false;
}

/* While kprobes are switched off, nothing else says that ftrace is at work. */
static void on_set_executable(struct pt_regs *regs)
{
	bool by_ftrace = copies_ftrace_template(argument(regs, 0));

	if (by_ftrace)
		enter_ftrace(NULL, TEXTPOKE_NO_ACTION);
	on_executable(regs);
	if (by_ftrace)
		leave_ftrace();
}

/*
 * An update starts with the call's trampoline, and its sites follow.  A module
 * that is being loaded has its sites patched alone, and is then their cause.
 */
static void on_static_call(struct pt_regs *regs)
{
	unsigned long site = argument(regs, 0), trampoline = argument(regs, 1);
	struct cause cause = cause_of(TEXTPOKE_STATIC_CALL, TEXTPOKE_UPDATED, trampoline);
	struct claim last;

	if (site && cause_find(CLAIM_RANGE, &last)) {
		if (last.cause.mechanism == TEXTPOKE_STATIC_CALL)
			cause = last.cause;
		else if (last.cause.mechanism == TEXTPOKE_MODULE)
			cause.name = last.cause.name;
	}
	if (site || trampoline)
		claim_range(cause, site ?: trampoline, 1);
}

/*
 * 5.10 makes a page executable first, and then builds a BPF trampoline
 * or dispatcher in it with plain stores.  Only a return probe can report those,
 * so a tap that cannot be disarmed sees to it that one does.
 */
#define OPEN_PAGE "bpf_jit_alloc_exec_page"

/* That is inlined for trampolines, so this is on its allocator, which programs use too. */
static void on_open_page(struct pt_regs *regs)
{
	struct claim claim;

	if (find_code_claim(&claim) == CLAIM_TYPES)
		claim_code(cause_of(TEXTPOKE_BPF, TEXTPOKE_LOADED, 0), TEXTPOKE_KIND_POOL);
}

static void expect_report(unsigned long addr)
{
	struct cause cause = cause_of(TEXTPOKE_BPF, TEXTPOKE_UPDATED, 0);

	if (!can_run(addr))
		return;
	cause_of_write(addr, &cause);
	claim_range(cause, addr & PAGE_MASK, PAGE_SIZE);
	barrier_expect(addr & PAGE_MASK, PAGE_SIZE, OUTCOME_REPORT, 0);
}

static void on_build_trampoline(struct pt_regs *regs)
{
	on_bpf_trampoline(regs);
	expect_report(argument(regs, 1));
}

static void on_build_dispatcher(struct pt_regs *regs)
{
	expect_report(argument(regs, 0));
}

static bool always(struct pt_regs *regs)
{
	return true;
}

static void on_built(void)
{
	struct claim page;

	if (!cause_find(CLAIM_RANGE, &page) || !barrier_is_expected(page.addr, page.size))
		return;
	code_report_image(&page.cause, page.addr, page.size);
	barrier_cancel(page.addr, page.size);
}

/*
 * A kernel that started with one CPU has had its LOCK prefixes removed, ours
 * too.  It puts them back when a second one starts, past every tap.
 */
static void on_cpu_start(struct pt_regs *regs)
{
	const u8 *prefix;
	int unused = 0;

	asm volatile("lea 0(%%rip), %0\n\t" LOCK_PREFIX "incl %1" : "=&r"(prefix), "+m"(unused));
	if (*prefix == LOCK_BYTE)
		return;
	barrier_expect((unsigned long)prefix, 1, OUTCOME_BYTE, LOCK_BYTE);
	emit_lost(TEXTPOKE_LOST_MISSED, 0, local_clock());
}

const struct tap write_taps[] = {
	TAP("do_sync_core", on_sync, .flags = TAP_PROVEN | TAP_MAY_MISS),
	TAP("__jump_label_update", on_key_update, .flags = TAP_PROVEN),
	TAP("text_poke_bp_batch", on_batch, .flags = TAP_PROVEN | TAP_OPTIONAL),
	TAP("smp_text_poke_batch_finish", on_queue_flush, .flags = TAP_PROVEN,
	    .without = "text_poke_bp_batch"),
	TAP_SYMBOL("text_poke_array", &kernel_queue, .without = "text_poke_bp_batch"),
	TAP_SYMBOL("_stext", &ranges_kernel_text),

	TAP("arch_static_call_transform", on_static_call),
	TAP("text_poke", on_poke),
	TAP("text_poke_copy", on_copy, .flags = OPTIONAL_BEFORE(5, 18)),
	TAP("text_poke_copy_locked", on_copy_locked, .flags = OPTIONAL_BEFORE(6, 2)),
	TAP("text_poke_set", on_set, .flags = OPTIONAL_BEFORE(5, 19)),
	TAP("set_memory_x", on_set_executable),
	TAP("set_memory_rox", on_set_executable, .flags = OPTIONAL_BEFORE(6, 2)),
	TAP("alternatives_enable_smp", on_cpu_start, .flags = TAP_OPTIONAL),

	TAP("arch_prepare_kprobe", on_kprobe_prepare),
	TAP("arch_arm_kprobe", on_kprobe_arm),
	TAP("arch_disarm_kprobe", on_kprobe_disarm),

	TAP("bpf_arch_text_invalidate", on_bpf_invalidate, .flags = TAP_OPTIONAL,
	    .with = "text_poke_set"),
	TAP("arch_prepare_bpf_trampoline", on_bpf_trampoline, .flags = TAP_OPTIONAL,
	    .without = OPEN_PAGE),
	TAP("bpf_jit_alloc_exec", on_open_page, .with = OPEN_PAGE),
	TAP("arch_prepare_bpf_trampoline", on_build_trampoline, .with = OPEN_PAGE),
	TAP("arch_prepare_bpf_dispatcher", on_build_dispatcher, .with = OPEN_PAGE),
	TAP_CALL("arch_prepare_bpf_trampoline", always, on_built, .with = OPEN_PAGE),
	TAP_CALL("arch_prepare_bpf_dispatcher", always, on_built, .with = OPEN_PAGE),

	TAP_SYMBOL("ftrace_caller", &ftrace_templates[0]),
	TAP_SYMBOL("ftrace_regs_caller", &ftrace_templates[1]),
	TAP_SYMBOL("ftrace_call", NULL, .flags = TAP_BYSTANDER),
	TAP_SYMBOL("ftrace_regs_call", NULL, .flags = TAP_BYSTANDER),
	{}
};

void writes_reset(void)
{
	end_batch();
}

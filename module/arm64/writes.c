// SPDX-License-Identifier: GPL-2.0-only
/*
 * arm64 patches through a second mapping of the page, at FIX_TEXT_POKE0, under
 * patch_lock and with interrupts off.  The functions that do so can be neither
 * probed nor traced, and copy_to_kernel_nofault() cannot be traced, but
 * __set_fixmap() can.  We keep the old bytes when it maps, and compare them with
 * the new ones when it unmaps.
 */
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <linux/uaccess.h>

#include <asm/debug-monitors.h>
#include <asm/fixmap.h>
#include <asm/insn.h>

#include "arch.h"
#include "barrier.h"
#include "bpf.h"
#include "code.h"
#include "emit.h"
#include "frames.h"
#include "gather.h"
#include "keys.h"
#include "kprobes.h"
#include "pages.h"
#include "ranges.h"
#include "writes.h"

#define WORD	  AARCH64_INSN_SIZE
#define SLOT_SIZE (2 * WORD) /* the displaced instruction, and a breakpoint */

/* "ldr x10, . + 8; br x10", which ends a BPF program, and is followed by its target. */
#define BPF_PLT 0xd61f01405800004aULL

/* Outside its own text, the kernel asks vmalloc_to_page() just before it maps. */
static DEFINE_PER_CPU(unsigned long, last_asked);

/* The write under way.  Under patch_lock. */
static struct {
	unsigned long addr; /* 0 if there is none to report */
	enum {
		BY_TRACER,
		BY_KEY,
		BY_OTHER
	} by;
	u64 old[PAGE_SIZE / 8]; /* from the multiple of 8 at or below @addr */
} write;

/* The kprobe slot that is about to be filled.  Written under text_mutex. */
static struct {
	const struct task_struct *task;
	bool unreported_page;
} slot;

/* Who has stopped the machine to arm or disarm a probe.  Under text_mutex. */
static struct cause prober;
static unsigned long patch_when_stopped;

/* Returns the address of the code at @frame, or 0 if there is nothing to report. */
static unsigned long find_code(phys_addr_t frame)
{
	unsigned long addr = __this_cpu_read(last_asked), end;

	/* What is patched before it can run is reported later, in its image. */
	if (addr && translate(addr) == frame)
		return arch_is_executable(addr, &end) ? addr : 0;
	if (is_in_image(frame))
		return __phys_to_kimg(frame);
	emit_lost(TEXTPOKE_LOST_MISSED, 1, local_clock());
	return 0;
}

static void on_page_lookup(struct pt_regs *regs)
{
	this_cpu_write(last_asked, argument(regs, 0));
}

static size_t rest_of_page(unsigned long addr)
{
	return PAGE_SIZE - offset_in_page(addr);
}

/* New code */

/* Reports the region, if the task has claimed one.  Its bytes follow in pieces. */
static void begin_fresh(unsigned long addr, unsigned long size, enum textpoke_mechanism maker)
{
	struct claim claim = { .addr = addr, .size = size };

	if (report_claimed_code(addr, size, maker, &claim.cause))
		cause_claim(CLAIM_BULK, &claim);
}

static void on_bpf_copy(struct pt_regs *regs)
{
	begin_fresh(argument(regs, 0), argument(regs, 2), TEXTPOKE_BPF);
}

static void on_bpf_invalidate(struct pt_regs *regs)
{
	struct claim claim = { .addr = argument(regs, 0), .size = argument(regs, 1) };

	report_poisoning(TEXTPOKE_BPF, claim.addr, claim.size, AARCH64_BREAK_FAULT);
	/* So that the pieces are not reported again. */
	claim.cause.action = TEXTPOKE_FREED;
	cause_claim(CLAIM_BULK, &claim);
}

/* Only register_kprobe() asks this, and it is the last to show the address. */
static void on_probe_check(struct pt_regs *regs)
{
	claim_slot(argument(regs, 0));
}

/* Not every probe has a slot: the kernel simulates some instructions. */
static void on_slot_wanted(struct pt_regs *regs)
{
	slot.task = current;
	slot.unreported_page = false;
}

/* 6.1 maps this page executable from the start, and never calls set_memory_x(). */
static void on_slot_page(struct pt_regs *regs)
{
	slot.unreported_page = true;
}

static void on_set_executable(struct pt_regs *regs)
{
	if (READ_ONCE(slot.task) == current)
		slot.unreported_page = false;
	on_executable(regs);
}

static void begin_slot(unsigned long addr)
{
	WRITE_ONCE(slot.task, NULL);
	if (slot.unreported_page)
		report_executable(addr & PAGE_MASK, PAGE_SIZE);
	begin_fresh(addr, SLOT_SIZE, TEXTPOKE_KPROBE);
}

static bool report_if_bulk(unsigned long addr)
{
	struct claim claim;
	size_t left, len;

	if (READ_ONCE(slot.task) == current)
		begin_slot(addr);
	if (!cause_find(CLAIM_BULK, &claim) || addr - claim.addr >= claim.size)
		return false;
	left = claim.addr + claim.size - addr;
	if (claim.cause.mechanism == TEXTPOKE_KPROBE)
		len = WORD;
	else
		len = min(left, rest_of_page(addr));
	if (len == left)
		cause_release(CLAIM_BULK);
	if (claim.cause.action != TEXTPOKE_FREED)
		code_report_image(&claim.cause, addr, len);
	return true;
}

/* Changes to code that is there */

static void on_stop_machine(struct pt_regs *regs)
{
	if (argument(regs, 0) != patch_when_stopped)
		return;
	prober = cause_of(TEXTPOKE_KPROBE, TEXTPOKE_NO_ACTION, 0);
	prober.op = cause_new_op();
	/* A probe that is being armed needs no slot that it may have claimed. */
	cause_release(CLAIM_CODE);
}

/* The writer is a stopper thread, whichever came last. */
static bool report_if_probe(struct word word)
{
	bool arms = word.new == BRK64_OPCODE_KPROBES;

	if (!prober.op || !(arms || word.old == BRK64_OPCODE_KPROBES))
		return false;
	prober.addr = word.addr;
	prober.action = arms ? TEXTPOKE_ARMED : TEXTPOKE_DISARMED;
	gather_word(&prober, word);
	gather_flush();
	prober.op = 0;
	return true;
}

static struct cause find_cause(unsigned long addr)
{
	struct cause cause = cause_of(TEXTPOKE_OTHER, TEXTPOKE_NO_ACTION, 0);

	cause_of_write(addr, &cause);
	return cause;
}

static void report_word(struct word word)
{
	struct cause cause;

	if (word.old == word.new || report_if_probe(word))
		return;
	cause = find_cause(word.addr);
	gather_word(&cause, word);
}

/* The aligned eight bytes that hold an instruction, or ftrace's pointer in front of a function. */
static noinline void report_pair(unsigned long addr, u64 old, u64 new)
{
	report_word(word_of_pair(addr, old, new, false));
	report_word(word_of_pair(addr, old, new, true));
}

/* Between the mapping and its end */

static __always_inline const void *alias_of(unsigned long addr)
{
	return (void *)__fix_to_virt(FIX_TEXT_POKE0) + offset_in_page(addr);
}

static noinline void end_tracer_write(unsigned long addr)
{
	u64 new = *(const u64 *)alias_of(addr);

	if (!gather_traced_pair(addr, write.old[0], new))
		report_pair(addr, write.old[0], new);
}

static noinline void end_key_write(unsigned long addr)
{
	u32 old = write.old[0] >> (addr & WORD) * BITS_PER_BYTE;

	gather_word(key_cause(), (struct word){ addr, old, *(const u32 *)alias_of(addr) });
	if (key_is_done())
		gather_flush();
}

/* Nothing says how long this write was, but it ended within its page. */
static noinline void end_other_write(unsigned long addr)
{
	size_t count = rest_of_page(ALIGN_DOWN(addr, 8)) / 8, skip = addr % 8;
	const u64 *new = alias_of(addr - skip);
	struct cause cause;

	if (report_if_bulk(addr))
		return;
	while (count > 1 && write.old[count - 1] == new[count - 1])
		count--;
	if (count == 1) {
		report_pair(addr - skip, write.old[0], new[0]);
		return;
	}
	cause = find_cause(addr);
	code_report_written(&cause, addr, (u8 *)write.old + skip, count * 8 - skip);
}

static bool is_key_site(unsigned long addr)
{
	struct textpoke_site site = { .addr = addr };

	return key_count_sites(&site, 1);
}

static __always_inline void keep_pair(unsigned long addr)
{
	write.addr = addr;
	write.old[0] = *(u64 *)ALIGN_DOWN(addr, 8);
}

static noinline void begin_write(phys_addr_t frame)
{
	unsigned long addr = find_code(frame), pair = ALIGN_DOWN(addr, 8);

	if (!addr)
		return;
	keep_pair(addr);
	if (READ_ONCE(gather_tracer) == current) {
		write.by = BY_TRACER;
	} else if (is_key_site(addr)) {
		write.by = BY_KEY;
	} else {
		memcpy(write.old, (void *)pair, rest_of_page(pair));
		write.by = BY_OTHER;
	}
}

static __always_inline void on_map(phys_addr_t frame)
{
	/* A tracer makes 100,000 writes, nearly all of this kind. */
	if (likely(READ_ONCE(gather_tracer) == current && is_in_image(frame))) {
		write.by = BY_TRACER;
		keep_pair(__phys_to_kimg(frame));
	} else {
		begin_write(frame);
	}
}

static __always_inline void on_unmap(unsigned long addr)
{
	if (likely(write.by == BY_TRACER))
		end_tracer_write(ALIGN_DOWN(addr, 8));
	else if (write.by == BY_KEY)
		end_key_write(addr);
	else
		end_other_write(addr);
}

/* A kprobe on this very function sees only one half of its own arming, and of its disarming. */
static void on_fixmap(struct pt_regs *regs)
{
	unsigned long addr = write.addr;

	if ((int)argument(regs, 0) != FIX_TEXT_POKE0)
		return;
	write.addr = 0;
	if (argument(regs, 2))
		on_map(argument(regs, 1));
	else if (addr)
		on_unmap(addr);
}

/* A key can be flipped in the midst of what ftrace does, by the same task. */
static void on_key(struct pt_regs *regs)
{
	gather_flush();
	on_key_update(regs);
}

/*
 * To point a BPF program at a distant trampoline, 6.1 makes its page
 * writable, stores the address after its PLT, and protects the page again.
 */
static bool is_for_bpf_poke(struct pt_regs *regs, struct claim *poke)
{
	unsigned long end;

	return (int)argument(regs, 1) == 1 && arch_is_executable(argument(regs, 0), &end) &&
	       cause_find(CLAIM_RANGE, poke) && poke->cause.mechanism == TEXTPOKE_BPF &&
	       poke->cause.action == TEXTPOKE_UPDATED;
}

static void on_set_writable(struct pt_regs *regs)
{
	struct claim poke;

	if (is_for_bpf_poke(regs, &poke))
		barrier_expect(argument(regs, 0), PAGE_SIZE, OUTCOME_REPORT, 0);
}

static void on_set_read_only(struct pt_regs *regs)
{
	unsigned long page = argument(regs, 0), addr;
	struct claim poke;
	u64 code;

	if (!is_for_bpf_poke(regs, &poke))
		return;
	for (addr = max(ALIGN(poke.addr + 1, 8), page); addr < page + PAGE_SIZE; addr += 8) {
		if (!copy_from_kernel_nofault(&code, (void *)addr - 8, 8) && code == BPF_PLT) {
			code_report_image(&poke.cause, addr, sizeof(u64));
			barrier_cancel(page, PAGE_SIZE);
			return;
		}
	}
}

const struct tap write_taps[] = {
	TAP("__set_fixmap", on_fixmap, .flags = TAP_PROVEN),
	TAP("vmalloc_to_page", on_page_lookup, .flags = TAP_PROVEN | TAP_MAY_MISS),
	TAP("__jump_label_update", on_key, .flags = TAP_PROVEN),
	TAP_SYMBOL("_stext", &ranges_kernel_text),

	TAP("set_memory_x", on_set_executable),
	TAP("set_memory_rw", on_set_writable),
	TAP("set_memory_ro", on_set_read_only),

	/* The architecture's own kprobe functions can be neither probed nor traced. */
	TAP_SYMBOL("aarch64_insn_patch_text_cb", &patch_when_stopped),
	TAP("stop_machine_cpuslocked", on_stop_machine),
	TAP("jump_label_text_reserved", on_probe_check),
	TAP("__get_insn_slot", on_slot_wanted),
	TAP("alloc_insn_page", on_slot_page),

	TAP("arch_prepare_bpf_trampoline", on_bpf_trampoline, .flags = TAP_OPTIONAL),
	/* On 6.1, these two are stubs. */
	TAP("bpf_arch_text_copy", on_bpf_copy, .with = "aarch64_insn_set"),
	TAP("bpf_arch_text_invalidate", on_bpf_invalidate, .with = "aarch64_insn_set"),

	TAP_SYMBOL("ftrace_call", NULL, .flags = TAP_BYSTANDER | TAP_OPTIONAL),
	{}
};

void writes_reset(void)
{
	gather_forget();
	slot.task = NULL;
	prober.op = 0;
	write.addr = 0;
}

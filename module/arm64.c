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
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include <asm/debug-monitors.h>
#include <asm/fixmap.h>
#include <asm/insn.h>

#include "arch.h"
#include "barrier.h"
#include "code.h"
#include "emit.h"
#include "gather.h"
#include "generic.h"
#include "ranges.h"

#define WORD	  AARCH64_INSN_SIZE
#define SLOT_SIZE (2 * WORD) /* the displaced instruction, and a breakpoint */

/* "ldr x10, . + 8; br x10", which ends a BPF program, and is followed by its target. */
#define BPF_PLT 0xd61f01405800004aULL

#define NO_FRAME    (~(phys_addr_t)0)
#define TABLE_SHIFT (PAGE_SHIFT - 3)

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

/* Interrupts must be off, or another user of PAR_EL1 could come between. */
static __always_inline phys_addr_t translate(unsigned long addr)
{
	u64 result;

	asm volatile("at s1e1r, %0" : : "r"(addr));
	isb();
	result = read_sysreg_par();
	if (unlikely(result & SYS_PAR_EL1_F))
		return NO_FRAME;
	return (result & GENMASK_ULL(51, 12)) | (addr & (SZ_4K - 1));
}

static __always_inline bool is_in_image(phys_addr_t frame)
{
	return translate(__phys_to_kimg(frame)) == frame;
}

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

	report_poisoning(claim.addr, claim.size, AARCH64_BREAK_FAULT);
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

/* Older kernels map this page executable from the start, and never call set_memory_x(). */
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

	gather_word(cause_key(), (struct word){ addr, old, *(const u32 *)alias_of(addr) });
	if (cause_key_is_done())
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

	return cause_count_key_sites(&site, 1);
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
 * To point a BPF program at a distant trampoline, older kernels make its page
 * writable, store the address after its PLT, and protect the page again.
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

const struct hook arch_hooks[] = {
	HOOK("__set_fixmap", on_fixmap, HOOK_PROVEN),
	HOOK("vmalloc_to_page", on_page_lookup, HOOK_PROVEN | HOOK_MAY_MISS),
	HOOK("__jump_label_update", on_key, HOOK_PROVEN),
	HOOK_SYMBOL("_stext", &ranges_kernel_text, 0),

	HOOK("set_memory_x", on_set_executable, 0),
	HOOK("set_memory_rw", on_set_writable, 0),
	HOOK("set_memory_ro", on_set_read_only, 0),

	/* The architecture's own kprobe functions can be neither probed nor traced. */
	HOOK_SYMBOL("aarch64_insn_patch_text_cb", &patch_when_stopped, 0),
	HOOK("stop_machine_cpuslocked", on_stop_machine, 0),
	HOOK("jump_label_text_reserved", on_probe_check, 0),
	HOOK("__get_insn_slot", on_slot_wanted, 0),
	HOOK("alloc_insn_page", on_slot_page, 0),

	/* Without this, the two that follow are stubs. */
	HOOK_SYMBOL("aarch64_insn_set", NULL, HOOK_OPTIONAL),
	HOOK("bpf_arch_text_copy", on_bpf_copy, HOOK_AND),
	HOOK("bpf_arch_text_invalidate", on_bpf_invalidate, HOOK_AND),

	HOOK_SYMBOL("ftrace_call", NULL, HOOK_BYSTANDER | HOOK_OPTIONAL),
	{}
};

/* ftrace's pointer lies before the symbol; after it come a landing pad and two instructions. */
const struct hook_site arch_hook_site = { .before = sizeof(u64), .size = sizeof(u64) + 3 * WORD };

void arch_flush(void)
{
	gather_flush();
}

void arch_barrier(void)
{
	/* Interrupts stay off from the hook until the write is done. */
	kick_all_cpus_sync();
	gather_flush();
}

void arch_reset(void)
{
	gather_forget();
	slot.task = NULL;
	prober.op = 0;
	write.addr = 0;
}

/* The page tables */

bool arch_code_zone(unsigned int index, unsigned long *start, unsigned long *end)
{
	/* The kernel's image lies between these too. */
	*start = MODULES_VADDR;
	*end = VMALLOC_END;
	return !index;
}

/* Returns the top table as the MMU uses it, and the bits of an address that index it. */
static const u64 *top_table(unsigned int *shift, unsigned int *bits)
{
	unsigned int va_bits =
		64 - ((read_sysreg(tcr_el1) & TCR_T1SZ_MASK) >> __ffs(TCR_T1SZ_MASK));
	u64 ttbr = read_sysreg(ttbr1_el1);
	phys_addr_t frame = ttbr & GENMASK_ULL(47, 6);

	if (IS_ENABLED(CONFIG_ARM64_PA_BITS_52))
		frame |= (ttbr & GENMASK_ULL(5, 2)) << 46;
	*shift = PAGE_SHIFT + rounddown(va_bits - PAGE_SHIFT - 1, TABLE_SHIFT);
	*bits = va_bits - *shift;
	return (const u64 *)__phys_to_kimg(frame);
}

/*
 * vmalloc frees an empty table, to put a block in its place, and waits for
 * nobody who walks it.  So an entry may be rubbish, and is followed with care.
 */
bool arch_is_executable(unsigned long addr, unsigned long *end)
{
	unsigned int shift, bits;
	const u64 *table = top_table(&shift, &bits);
	u64 entry;

	*end = (addr | ~PAGE_MASK) + 1;
	if (addr < MODULES_VADDR || addr >= VMALLOC_END)
		return false;
	for (;; shift -= TABLE_SHIFT, bits = TABLE_SHIFT) {
		*end = min((addr | (BIT(shift) - 1)), VMALLOC_END - 1) + 1;
		if (get_kernel_nofault(entry, table + ((addr >> shift) & (BIT(bits) - 1))) ||
		    !(entry & PTE_VALID))
			return false;
		if (shift == PAGE_SHIFT || (entry & PMD_TYPE_MASK) != PMD_TYPE_TABLE)
			return !(entry & PTE_PXN);
		table = __va(__pte_to_phys(__pte(entry)));
		if (entry & PMD_TABLE_PXN || !__is_lm_address(table))
			return false;
	}
}

bool arch_is_module_memory(const void *addr)
{
	unsigned long flags;
	phys_addr_t frame;

	local_irq_save(flags);
	frame = translate((unsigned long)addr);
	local_irq_restore(flags);

	/* Addresses do not tell, but the image's pages never came from the allocator. */
	return frame != NO_FRAME && !PageReserved(pfn_to_page(PHYS_PFN(frame)));
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/uaccess.h>

#include "arch.h"
#include "barrier.h"
#include "code.h"
#include "emit.h"
#include "modules.h"
#include "pages.h"

static void report_region(const struct cause *cause, unsigned long addr, unsigned long size,
			  enum textpoke_kind kind)
{
	struct textpoke_region region = { .addr = addr, .size = size, .kind = kind };

	emit_region_add(cause, &region, NULL);
}

enum claim_type find_code_claim(struct claim *claim)
{
	if (cause_find(CLAIM_FILTER, claim))
		return CLAIM_FILTER;
	return cause_find(CLAIM_CODE, claim) ? CLAIM_CODE : CLAIM_TYPES;
}

bool report_claimed_code(unsigned long addr, unsigned long size, enum textpoke_mechanism mechanism,
			 struct cause *cause)
{
	struct claim claim;
	enum claim_type type = find_code_claim(&claim);

	if (type == CLAIM_TYPES || claim.cause.mechanism != mechanism)
		return false;
	cause_release(type);
	*cause = claim.cause;
	report_region(cause, addr, size, claim.kind);
	return true;
}

void report_poisoning(enum textpoke_mechanism mechanism, unsigned long addr, unsigned long size,
		      u32 fill)
{
	struct cause cause = cause_of(mechanism, TEXTPOKE_FREED, 0);

	barrier_expect_write(addr, NULL, fill, size);
	cause_drop_ranges(addr, size);
	emit_region_del(&cause, addr, size, TEXTPOKE_KIND_BPF_JIT);
	code_report_write(&cause, addr, NULL, fill, size);
}

/* Blank memory repeats one instruction, of up to four bytes. */
static bool starts_blank(unsigned long addr)
{
	u8 bytes[16];

	return !copy_from_kernel_nofault(bytes, (void *)addr, sizeof(bytes)) &&
	       !memcmp(bytes, bytes + 4, sizeof(bytes) - 4);
}

static bool report_module(unsigned long addr, unsigned long size, struct cause *cause)
{
	bool init;
	struct module *mod = modules_find_loading(addr, &init);

	if (!mod)
		return false;
	*cause = cause_of(TEXTPOKE_MODULE, TEXTPOKE_LOADED, 0);
	cause->name = mod->name;
	report_region(cause, addr, size, init ? TEXTPOKE_KIND_MODULE_INIT : TEXTPOKE_KIND_MODULE);
	if (!init)
		code_report_symbols(cause, mod);

	/* This claims no write, but tells later taps what the task is busy with. */
	claim_range(*cause, addr, 0);
	return true;
}

/* A trampoline has its name, and with that its region, before it can run. */
static bool is_named_by_bpf(unsigned long addr, struct claim *claim)
{
	return cause_find(CLAIM_RANGE, claim) && claim->addr == addr &&
	       claim->cause.mechanism == TEXTPOKE_BPF;
}

/* Reports the region that new pages make, unless they have one, and sets @cause. */
static void report_pages(unsigned long addr, unsigned long size, struct cause *cause)
{
	bool blank = starts_blank(addr);
	struct claim claim;

	if (!blank && is_named_by_bpf(addr, &claim)) {
		*cause = claim.cause;
	} else if (cause_find(CLAIM_SCOPE, &claim)) {
		*cause = claim.cause;
		report_region(cause, addr, size,
			      blank ? TEXTPOKE_KIND_POOL : TEXTPOKE_KIND_TRAMPOLINE);
	} else if (blank || !report_claimed_code(addr, size, TEXTPOKE_BPF, cause)) {
		/* Whoever is about to place code has first had to make room for it. */
		if (find_code_claim(&claim) != CLAIM_TYPES)
			*cause = claim.cause;
		report_region(cause, addr, size, TEXTPOKE_KIND_POOL);
	}
}

void report_executable(unsigned long addr, unsigned long size)
{
	struct cause cause = cause_of(TEXTPOKE_OTHER, TEXTPOKE_NO_ACTION, 0);
	unsigned long end;

	if (size == PAGE_SIZE && arch_is_executable(addr, &end) && code_report_again(&cause, addr))
		return;

	barrier_expect(addr, size, OUTCOME_EXECUTABLE, 0);
	if (!report_module(addr, size, &cause))
		report_pages(addr, size, &cause);
	code_report_image(&cause, addr, size);
}

void on_executable(struct pt_regs *regs)
{
	int pages = argument(regs, 1);

	if (pages > 0)
		report_executable(argument(regs, 0), (unsigned long)pages << PAGE_SHIFT);
}

static void report_gone(unsigned long addr, unsigned long size)
{
	struct cause cause = cause_of(TEXTPOKE_OTHER, TEXTPOKE_FREED, 0);
	struct claim scope;

	if (cause_find(CLAIM_SCOPE, &scope))
		cause = scope.cause;
	cause_drop_ranges(addr, size);
	code_forget(addr, size);
	barrier_expect(addr, size, OUTCOME_GONE, 0);
	emit_region_del(&cause, addr, size, TEXTPOKE_KIND_POOL);
}

static void on_vfree(struct pt_regs *regs)
{
	unsigned long addr = argument(regs, 0), size;

	/* Code is never freed from an interrupt.  A guard page ends the run. */
	size = addr && in_task() ? executable_size(addr, ULONG_MAX) : 0;
	if (size)
		report_gone(addr, size);
}

static void report_withdrawn(unsigned long addr, unsigned long size)
{
	struct claim claim;

	/* 6.1 rebuilds a trampoline, under the same name, if a livepatch shares its function. */
	if (is_named_by_bpf(addr, &claim) && claim.size)
		barrier_cancel(addr, size);
	else
		report_gone(addr, size);
}

static void on_not_executable(struct pt_regs *regs)
{
	unsigned long addr = argument(regs, 0), size;
	int pages = argument(regs, 1);

	while (pages > 0) {
		size = executable_size(addr, (unsigned long)pages << PAGE_SHIFT);
		if (size)
			report_withdrawn(addr, size);
		/* The page after a run is not executable. */
		addr += size + PAGE_SIZE;
		pages -= (size >> PAGE_SHIFT) + 1;
	}
}

const struct tap page_taps[] = {
	/* It may sleep, so only an interrupt calls it within a kprobe, and that frees no code. */
	TAP("vfree", on_vfree, .flags = TAP_MAY_MISS),
	TAP("set_memory_nx", on_not_executable),
	{}
};

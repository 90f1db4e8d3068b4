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

bool report_claimed_code(unsigned long addr, unsigned long size, enum textpoke_mechanism mechanism,
			 struct cause *cause)
{
	struct claim claim;

	if (!cause_find(CLAIM_CODE, &claim) || claim.cause.mechanism != mechanism)
		return false;
	cause_release(CLAIM_CODE);
	*cause = claim.cause;
	report_region(cause, addr, size, claim.kind);
	return true;
}

void report_poisoning(unsigned long addr, unsigned long size, u32 fill)
{
	struct cause cause = cause_of(TEXTPOKE_BPF, TEXTPOKE_FREED, 0);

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

/* Reports the region that new pages make, unless they have one, and sets @cause. */
static void report_pages(unsigned long addr, unsigned long size, struct cause *cause)
{
	bool blank = starts_blank(addr);
	struct claim claim;

	if (!blank && cause_find(CLAIM_RANGE, &claim) && claim.addr == addr &&
	    claim.cause.mechanism == TEXTPOKE_BPF) {
		*cause = claim.cause;
	} else if (cause_find(CLAIM_SCOPE, &claim)) {
		*cause = claim.cause;
		report_region(cause, addr, size,
			      blank ? TEXTPOKE_KIND_POOL : TEXTPOKE_KIND_TRAMPOLINE);
	} else if (blank || !report_claimed_code(addr, size, TEXTPOKE_BPF, cause)) {
		/* Whoever is about to place code has first had to make room for it. */
		if (cause_find(CLAIM_CODE, &claim))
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

static void on_vfree(struct pt_regs *regs)
{
	unsigned long addr = argument(regs, 0), size;
	struct claim scope;
	struct cause cause;

	/* Code is never freed from an interrupt.  A guard page ends the run. */
	size = addr && in_task() ? executable_size(addr) : 0;
	if (!size)
		return;
	cause = cause_find(CLAIM_SCOPE, &scope) ? scope.cause :
						  cause_of(TEXTPOKE_OTHER, TEXTPOKE_FREED, 0);
	cause_drop_ranges(addr, size);
	code_forget(addr, size);
	barrier_expect(addr, size, OUTCOME_GONE, 0);
	emit_region_del(&cause, addr, size, TEXTPOKE_KIND_POOL);
}

const struct tap page_taps[] = {
	/* It may sleep, so only an interrupt calls it within a kprobe, and that frees no code. */
	TAP("vfree", on_vfree, .flags = TAP_MAY_MISS),
	{}
};

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/static_call.h>
#include <linux/uaccess.h>

#include "arch.h"

const struct tap_site arch_tap_site = { .size = MCOUNT_INSN_SIZE };

void arch_flush(void)
{
	/* A batch is reported before it is written. */
}

void arch_barrier(void)
{
	/* With nothing to patch, this only takes text_mutex, which is not exported. */
	arch_static_call_transform(NULL, NULL, NULL, false);
}

/* The size of the hole in the upper page tables that holds @addr, or 0.  Those are never freed. */
static unsigned long hole_size(unsigned long addr)
{
	pgd_t *pgd = pgd_offset(current->active_mm, addr);
	p4d_t *p4d;

	if (pgd_none(*pgd))
		return PGDIR_SIZE;
	p4d = p4d_offset(pgd, addr);
	if (p4d_none(*p4d))
		return P4D_SIZE;
	return pud_none(*pud_offset(p4d, addr)) ? PUD_SIZE : 0;
}

/*
 * The first megabyte holds the code with which a CPU starts.  Nothing in the rest
 * of the direct map runs in this kernel: from 6.14 on it has the page through
 * which kexec leaves.  Under Xen PV, CPUs start without such code, and the
 * first pages have NX only in an upper table, where lookup_address() misses it.
 */
unsigned long arch_next_candidate(unsigned long addr)
{
	unsigned long hole;

	if (addr < PAGE_OFFSET + SZ_1M && !cpu_feature_enabled(X86_FEATURE_XENPV))
		return max(addr, PAGE_OFFSET);
	for (addr = max(addr, VMALLOC_START); addr < VMALLOC_END; addr = (addr | (hole - 1)) + 1) {
		hole = hole_size(addr);
		if (!hole)
			return addr;
	}
	addr = max(addr, __START_KERNEL_map);
	return addr < MODULES_END ? addr : 0;
}

bool arch_is_executable(unsigned long addr, unsigned long *end)
{
	unsigned int level = PG_LEVEL_2M;
	pte_t *pte, *again = lookup_address(addr, &level);
	pteval_t entry;

	/* The table is freed if the kernel joins its pages into a large one. */
	do {
		pte = again;
		if (!pte || copy_from_kernel_nofault(&entry, pte, sizeof(entry)))
			entry = 0;
		again = lookup_address(addr, &level);
	} while (again != pte);

	*end = (addr | ((pte && level == PG_LEVEL_4K ? PAGE_SIZE : PMD_SIZE) - 1)) + 1;
	/* _PAGE_USER says nothing: under Xen PV, every page of the kernel has it. */
	return (entry & (_PAGE_PRESENT | _PAGE_NX)) == _PAGE_PRESENT;
}

bool arch_is_module_memory(const void *addr)
{
	return (unsigned long)addr >= MODULES_VADDR;
}

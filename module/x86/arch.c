// SPDX-License-Identifier: GPL-2.0-only
#include <linux/ftrace.h>
#include <linux/mm.h>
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

bool arch_code_zone(unsigned int index, unsigned long *start, unsigned long *end)
{
	/* The first megabyte holds the code with which a CPU starts. */
	*start = index ? __START_KERNEL_map : PAGE_OFFSET;
	*end = index ? MODULES_END : PAGE_OFFSET + SZ_1M;
	return index < 2;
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
	return (entry & (_PAGE_PRESENT | _PAGE_NX | _PAGE_USER)) == _PAGE_PRESENT;
}

bool arch_is_module_memory(const void *addr)
{
	return (unsigned long)addr >= MODULES_VADDR;
}

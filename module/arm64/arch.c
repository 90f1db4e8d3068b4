// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/smp.h>
#include <linux/uaccess.h>

#include <asm/insn.h>

#include "arch.h"
#include "frames.h"
#include "gather.h"

#define TABLE_SHIFT (PAGE_SHIFT - 3)

/* ftrace's pointer lies before the symbol; after it come a landing pad and two instructions. */
const struct tap_site arch_tap_site = { .before = sizeof(u64),
					.size = sizeof(u64) + 3 * AARCH64_INSN_SIZE };

void arch_flush(void)
{
	gather_flush();
}

void arch_barrier(void)
{
	/* Interrupts stay off from the tap until the write is done. */
	kick_all_cpus_sync();
	gather_flush();
}

unsigned long arch_next_candidate(unsigned long addr)
{
	/* The kernel's image lies between these too. */
	return addr < VMALLOC_END ? max(addr, MODULES_VADDR) : 0;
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

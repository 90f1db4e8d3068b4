/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks the MMU where an address leads. */
#ifndef TEXTPOKE_FRAMES_H
#define TEXTPOKE_FRAMES_H

#include <linux/mm.h>
#include <linux/sizes.h>

#define NO_FRAME (~(phys_addr_t)0)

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

#endif

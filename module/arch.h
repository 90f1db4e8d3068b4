/* SPDX-License-Identifier: GPL-2.0-only */
/* What the rest of the module asks of an architecture: each has an arch.c. */
#ifndef TEXTPOKE_ARCH_H
#define TEXTPOKE_ARCH_H

#include <linux/kernel.h>

/* The most that attaching a tap patches, from @before bytes ahead of its symbol. */
extern const struct tap_site {
	unsigned int before, size;
} arch_tap_site;

/* Reports the sites that are written and held back, if any.  Any context but NMI. */
void arch_flush(void);

/* Returns once every write that a tap has seen begin is reported and done.  Sleeps. */
void arch_barrier(void);

/* The first address from @addr on that may hold code, or 0.  For a task with an mm. */
unsigned long arch_next_candidate(unsigned long addr);

/* Asks the page tables.  The answer holds at least up to *@end.  Any context. */
bool arch_is_executable(unsigned long addr, unsigned long *end);

/* True for the memory of a loaded module, and false for the kernel's image. */
bool arch_is_module_memory(const void *addr);

/* The length of the executable run from @addr on, from 0 to @limit. */
static inline unsigned long executable_size(unsigned long addr, unsigned long limit)
{
	unsigned long end = addr, next;

	while (end - addr < limit && arch_is_executable(end, &next))
		end = next;
	return min(end - addr, limit);
}

#endif

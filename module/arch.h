/* SPDX-License-Identifier: GPL-2.0-only */
/* All that an architecture supplies. */
#ifndef TEXTPOKE_ARCH_H
#define TEXTPOKE_ARCH_H

#include "hook.h"

/* The hooks on the functions that write code.  generic.c has those that say why. */
extern const struct hook arch_hooks[];

/* The most that attaching a hook patches, from @before bytes ahead of its symbol. */
extern const struct hook_site {
	unsigned int before, size;
} arch_hook_site;

/* Reports the sites that are written and held back, if any.  Any context but NMI. */
void arch_flush(void);

/* Returns once every write that a hook has seen begin is reported and done.  Sleeps. */
void arch_barrier(void);

/* Forgets what the hooks left half done.  None is attached. */
void arch_reset(void);

/* The @index'th span of addresses that can hold code; false after the last. */
bool arch_code_zone(unsigned int index, unsigned long *start, unsigned long *end);

/* Asks the page tables.  The answer holds at least up to *@end.  Any context. */
bool arch_is_executable(unsigned long addr, unsigned long *end);

/* True for the memory of a loaded module, and false for the kernel's image. */
bool arch_is_module_memory(const void *addr);

#endif

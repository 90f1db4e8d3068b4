/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes batches of the 4-byte words that a kernel patches one at a time. */
#ifndef TEXTPOKE_GATHER_H
#define TEXTPOKE_GATHER_H

#include "cause.h"

struct word {
	unsigned long addr;
	u32 old, new;
};

/* The first or the second word of the eight bytes at @addr. */
static __always_inline struct word word_of_pair(unsigned long addr, u64 old, u64 new, bool second)
{
	return (struct word){ addr + second * sizeof(u32), old >> second * 32, new >> second * 32 };
}

/* Words are gathered with interrupts off. */
void gather_word(const struct cause *cause, struct word word);

/* Whose the open batch is, if its cause is ftrace.  It may be closed at any time. */
extern const struct task_struct *gather_tracer;

/*
 * If that is the current task, adds what differs in the two words at @addr.
 * This spares finding the cause.
 */
bool gather_traced_pair(unsigned long addr, u64 old, u64 new);

/* Reports the open batch, and closes it.  Any context but NMI. */
void gather_flush(void);

/* Call while no tap is attached.  Sleeps. */
void gather_forget(void);

#endif

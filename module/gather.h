/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes batches of the 4-byte words that a kernel patches one at a time. */
#ifndef TEXTPOKE_GATHER_H
#define TEXTPOKE_GATHER_H

#include "cause.h"

/* A write that is about to happen. */
struct words {
	unsigned long addr;
	const u32 *new;
	unsigned int count;
};

/* These two are called with interrupts off, and keep only the words that change. */
void gather_words(const struct cause *cause, struct words words);

/* Adds to the open batch if that is ftrace's and this task's, which spares finding the cause. */
bool gather_ftrace_words(struct words words);

/* Reports the open batch, and closes it.  Any context but NMI. */
void gather_flush(void);

/* Call while no hook is attached.  Sleeps. */
void gather_forget(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes batches of the 4-byte words that a kernel patches one at a time. */
#ifndef TEXTPOKE_GATHER_H
#define TEXTPOKE_GATHER_H

#include "cause.h"

struct word {
	unsigned long addr;
	u32 old, new;
};

/* Words are gathered with interrupts off. */
void gather_word(const struct cause *cause, struct word word);

/* Whether the open batch is this task's, and ftrace's.  It may be closed at any time. */
bool gather_is_tracing(void);

/* Adds to the open batch if that is so, which spares finding the cause. */
bool gather_ftrace_word(struct word word);

/* Reports the open batch, and closes it.  Any context but NMI. */
void gather_flush(void);

/* Call while no hook is attached.  Sleeps. */
void gather_forget(void);

#endif

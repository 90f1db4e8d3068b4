/* SPDX-License-Identifier: GPL-2.0-only */
/* New code, and its end: in pages of its own, or in a pool. */
#ifndef TEXTPOKE_PAGES_H
#define TEXTPOKE_PAGES_H

#include "cause.h"
#include "tap.h"

extern const struct tap page_taps[];

/* For set_memory_x() and its like: an address, and a number of pages. */
void on_executable(struct pt_regs *regs);
void report_executable(unsigned long addr, unsigned long size);

/*
 * The task writes new code into memory that is already executable.  If it has
 * claimed that, reports the region that this makes, and sets @cause.
 */
bool report_claimed_code(unsigned long addr, unsigned long size, enum textpoke_mechanism mechanism,
			 struct cause *cause);

/* The task is about to write @fill all over code that it frees. */
void report_poisoning(enum textpoke_mechanism mechanism, unsigned long addr, unsigned long size,
		      u32 fill);

/* Returns the type of the task's claim on new code, or CLAIM_TYPES if it has none. */
enum claim_type find_code_claim(struct claim *claim);

#endif

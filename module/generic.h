/* SPDX-License-Identifier: GPL-2.0-only */
/* Handlers that an architecture's table can use, or call from its own. */
#ifndef TEXTPOKE_GENERIC_H
#define TEXTPOKE_GENERIC_H

#include "cause.h"
#include "hook.h"

/* For __jump_label_update(), which is hot enough to lead a table. */
void on_key_update(struct pt_regs *regs);

/* For set_memory_x() and its like: an address, and a number of pages. */
void on_executable(struct pt_regs *regs);
void report_executable(unsigned long addr, unsigned long size);

/* For arch_prepare_kprobe(), arch_arm_kprobe() and arch_disarm_kprobe(). */
void on_kprobe_prepare(struct pt_regs *regs);
void on_kprobe_arm(struct pt_regs *regs);
void on_kprobe_disarm(struct pt_regs *regs);

/* The next slot that the task fills is for a probe at that address. */
void claim_slot(unsigned long probed);

/* The task is about to write at @addr, for @cause, unless a claim says better. */
void claim_range(struct cause cause, unsigned long addr, unsigned long size);

/*
 * The task writes new code into memory that is already executable.  If it has
 * claimed that, reports the region that this makes, and sets @cause.
 */
bool report_claimed_code(unsigned long addr, unsigned long size, enum textpoke_mechanism mechanism,
			 struct cause *cause);

/* BPF is about to write @fill all over code that it frees. */
void report_poisoning(unsigned long addr, unsigned long size, u32 fill);

#endif

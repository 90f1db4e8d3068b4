/* SPDX-License-Identifier: GPL-2.0-only */
/* Which probe the kernel patches, or fills a slot, for. */
#ifndef TEXTPOKE_KPROBES_H
#define TEXTPOKE_KPROBES_H

#include "tap.h"

extern const struct tap kprobe_taps[];

/* For arch_prepare_kprobe(), arch_arm_kprobe() and arch_disarm_kprobe(), if those can be tapped. */
void on_kprobe_prepare(struct pt_regs *regs);
void on_kprobe_arm(struct pt_regs *regs);
void on_kprobe_disarm(struct pt_regs *regs);

/* The next slot that the task fills is for a probe at that address. */
void claim_slot(unsigned long probed);

#endif

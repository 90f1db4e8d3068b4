/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TEXTPOKE_CAUSE_TYPES_H
#define TEXTPOKE_CAUSE_TYPES_H

#include <linux/types.h>

/* Who changes code, and why.  struct textpoke_record says what the fields mean. */
struct cause {
	u64 op;
	unsigned long addr; /* see enum textpoke_mechanism */
	const char *name;
	u32 pid, tid;
	char comm[16];
	u8 mechanism, action;
	bool kthread;
};

#endif

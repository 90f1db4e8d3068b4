/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the kernel's symbols, exported or not, while the module is being loaded. */
#ifndef TEXTPOKE_LOOKUP_H
#define TEXTPOKE_LOOKUP_H

#include <linux/types.h>

struct found_symbol {
	unsigned long addr; /* 0 if there is none */
	bool traceable;	    /* a kprobe here is a callback of ftrace, and no breakpoint */
};

/* @name must last until lookup_finish(), which must follow. */
int lookup_symbol(const char *name, struct found_symbol *symbol);
void lookup_finish(void);

#endif

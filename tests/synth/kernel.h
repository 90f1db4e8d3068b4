/* SPDX-License-Identifier: GPL-2.0-only */
/* Made-up code that disassembles, with its symbols and the sites that can be patched. */
#ifndef SYNTH_KERNEL_H
#define SYNTH_KERNEL_H

#include "model/event.h"

/* An instruction that is either a nop or a branch. */
struct toggle {
	u64 addr;
	u8 len;
	bool on;
	u8 bytes[2][5];
};

typedef VECTOR(struct toggle) toggles;

struct code {
	u64 addr;
	VECTOR(u8) bytes;
	VECTOR(struct symbol) symbols;
	toggles entries; /* ftrace's */
	toggles jumps;	 /* the static keys' */
};

/* The size is a whole number of pages.  Names start with @prefix.  Exits if memory runs out. */
void code_make(struct code *code, u64 addr, u32 functions, const char *prefix, bool arm64,
	       u64 *seed);
void code_add_symbol(struct code *code, u64 addr, char type, const char *format, ...)
	PRINTF_LIKE(4, 5);
void code_free(struct code *code);

#endif

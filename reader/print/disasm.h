/* SPDX-License-Identifier: GPL-2.0-only */
/* Instructions as text, with their targets named. */
#ifndef PRINT_DISASM_H
#define PRINT_DISASM_H

#include "print/text.h"

struct disasm;

/* Takes identity.machine. */
int disasm_open(struct disasm **disasm, u16 machine);
void disasm_close(struct disasm *disasm);

/* The length of the instruction that starts @code, or 0 if it is invalid or cut short. */
size_t insn_length(struct disasm *disasm, const u8 *code, size_t len);

/* Adds one instruction, or ".byte" for what is none.  Returns how many bytes it took. */
size_t put_insn(struct text *text, struct disasm *disasm, const struct state *state, const u8 *code,
		size_t len, u64 addr);

/* Adds all of them, on one line. */
void put_insns(struct text *text, struct disasm *disasm, const struct state *state, const u8 *code,
	       size_t len, u64 addr);

#endif

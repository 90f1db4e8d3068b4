/* SPDX-License-Identifier: GPL-2.0-only */
/* Instructions as text, with their targets named. */
#ifndef QUERY_DISASM_H
#define QUERY_DISASM_H

#include "model/arch.h"
#include "model/text.h"

struct disasm;

/* Takes identity.machine. */
int disasm_open(struct disasm **disasm, u16 machine);
void disasm_close(struct disasm *disasm);
const struct arch *disasm_arch(const struct disasm *disasm);

/* Code to show: the instructions that start within @len bytes, and end within @known. */
struct code {
	u64 addr;
	const u8 *bytes;
	size_t len, known;
};

/* Of the instruction at @bytes.  What is none counts as the shortest that there can be. */
size_t insn_length(struct disasm *disasm, const u8 *bytes, size_t known);

/* Adds them on one line, up to a breakpoint.  From the first that is invalid, adds bytes. */
void put_insns(struct text *text, struct disasm *disasm, const struct state *state,
	       const struct code *code);

/* ".byte 0f 1f" */
void put_raw_bytes(struct text *text, const u8 *bytes, size_t len);

#endif

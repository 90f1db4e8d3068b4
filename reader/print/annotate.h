/* SPDX-License-Identifier: GPL-2.0-only */
/* A function's disassembly, with who last changed each instruction. */
#ifndef PRINT_ANNOTATE_H
#define PRINT_ANNOTATE_H

#include "journal/timeline.h"
#include "print/text.h"
#include "query/blame.h"
#include "query/disasm.h"

struct annotation {
	const struct blame *blame;
	const struct state *state; /* for names */
	const struct timeline *timeline;
	struct disasm *disasm;
	u64 marked; /* an address to point at, or 0 */
	bool json;
};

/* Adds a line an instruction. */
void put_annotated(struct text *text, const struct annotation *annotation);

#endif

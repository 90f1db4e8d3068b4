/* SPDX-License-Identifier: GPL-2.0-only */
/* The instructions that differ, as lines of text. */
#ifndef PRINT_COMPARE_H
#define PRINT_COMPARE_H

#include "print/text.h"
#include "query/compare.h"

/* Adds the line "    vfs_read+0x5    OLD  ->  NEW".  A long run is cut short. */
void put_difference(struct text *text, struct disasm *disasm, const struct state *state,
		    const struct difference *difference);

/* A line for each difference that compare_code() finds within @range. */
int put_differences(struct text *text, struct disasm *disasm, const struct state *state,
		    const struct difference *range);

/* The parts of that line.  @old_state names the targets of @old. */
#define SHOWN_MAX   32 /* bytes that are worth disassembling on one line */
#define SITE_COLUMN 27
void put_site_column(struct text *text, const struct state *state, u64 addr);
void put_change(struct text *text, struct disasm *disasm, const struct state *old_state,
		const struct code *old, const struct state *state, const struct code *new);

#endif

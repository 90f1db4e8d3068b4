/* SPDX-License-Identifier: GPL-2.0-only */
/* The instructions that differ between two images of one range of code. */
#ifndef QUERY_COMPARE_H
#define QUERY_COMPARE_H

#include "query/disasm.h"

/* A run of bytes that starts and ends between instructions, on both sides. */
struct difference {
	u64 addr;
	size_t len;
	const u8 *old, *new;
	const struct state *before; /* the old side's own names and memory, or NULL */
};

/* Anything but 0 stops the search, which returns it. */
typedef int difference_sink(const struct difference *difference, void *context);

/*
 * Reports each difference within @range, in order.  Instructions are counted
 * from the start of their function.  Where that, or the end of an instruction,
 * lies outside the range, the bytes come from the state's memory if it has any;
 * so the range may be a page, or only the bytes that differ.
 */
int compare_code(struct disasm *disasm, const struct state *state, const struct difference *range,
		 difference_sink *sink, void *context);

#endif

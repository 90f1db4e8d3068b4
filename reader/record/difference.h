/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds where two copies of code differ. */
#ifndef RECORD_DIFFERENCE_H
#define RECORD_DIFFERENCE_H

#include "model/util.h"

/*
 * Moves *@start to the next difference, and returns its length, or 0.  Fewer
 * than four equal bytes do not end one: they are likely within an instruction.
 */
static inline size_t next_difference(const u8 *a, const u8 *b, size_t size, size_t *start)
{
	size_t end;

	while (*start < size && a[*start] == b[*start])
		++*start;
	end = *start;
	for (size_t i = end; i < size && i < end + 4; i++)
		if (a[i] != b[i])
			end = i + 1;
	return end - *start;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells memory that holds no code. */
#ifndef MODEL_BLANK_H
#define MODEL_BLANK_H

#include "model/util.h"

static inline bool repeats_every(size_t period, const u8 *bytes, size_t len)
{
	return len <= period || !memcmp(bytes, bytes + period, len - period);
}

/* The kernel fills unused memory with zeros or a trap, which has four bytes on arm64. */
static inline bool is_blank(const u8 *bytes, size_t len)
{
	return repeats_every(4, bytes, len);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Seeded numbers, the same on every machine. */
#ifndef SYNTH_RANDOM_H
#define SYNTH_RANDOM_H

#include <xxhash.h>

#include "model/util.h"

static inline u64 random_next(u64 *seed)
{
	*seed += UINT64_C(1) << 32;
	return XXH3_64bits(seed, sizeof(*seed));
}

static inline u64 random_below(u64 *seed, u64 limit)
{
	return random_next(seed) % limit;
}

#endif

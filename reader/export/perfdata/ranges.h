/* SPDX-License-Identifier: GPL-2.0-only */
/* Sets of addresses.  Their regions are mere ranges, and overlap freely. */
#ifndef EXPORT_PERFDATA_RANGES_H
#define EXPORT_PERFDATA_RANGES_H

#include "model/regions.h"

static inline int add_range(struct regions *set, u64 addr, u64 end)
{
	return regions_add(set, &(struct region){ .addr = addr, .size = end - addr });
}

/* The first address in the set that is @addr or later, or UINT64_MAX. */
static inline u64 next_in(const struct regions *set, u64 addr)
{
	return regions_find(set, addr) ? addr : regions_next_hole(set, &addr);
}

/* The first region that overlaps the range, or NULL. */
static inline const struct region *first_in(const struct regions *set, u64 addr, u64 end)
{
	u64 next = next_in(set, addr);

	return next < end ? regions_find(set, next) : NULL;
}

#endif

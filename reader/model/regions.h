/* SPDX-License-Identifier: GPL-2.0-only */
/* The named ranges of code at one time.  They may nest. */
#ifndef MODEL_REGIONS_H
#define MODEL_REGIONS_H

#include "model/event.h"

#define REGIONS_MAX (1U << 20)

/* Each operation takes O(log n).  A region stays in place until it is deleted or replaced. */
struct regions;

int regions_open(struct regions **regions);
void regions_close(struct regions *regions);

/* Adding copies the name.  Both may be given a region of the set itself. */
int regions_add(struct regions *regions, const struct region *region);
void regions_del(struct regions *regions, const struct region *region);

/* The one with the same address, size and kind, or NULL.  Adding such a one replaces it. */
const struct region *regions_get(const struct regions *regions, const struct region *region);

/* The innermost region that holds @addr, or NULL. */
const struct region *regions_find(const struct regions *regions, u64 addr);

/*
 * Moves *@addr past any regions that hold it, with a search for each that it
 * passes.  Returns where the next starts, or UINT64_MAX.
 */
u64 regions_next_hole(const struct regions *regions, u64 *addr);

size_t regions_count(const struct regions *regions);

/* The order is by address, and the outer before the inner.  All return NULL if there is none. */
const struct region *regions_first(const struct regions *regions);
const struct region *regions_last(const struct regions *regions);
const struct region *regions_next(const struct region *region);
const struct region *regions_prev(const struct region *region);

/* The first that starts at or after @addr, and the last that starts before it. */
const struct region *regions_from(const struct regions *regions, u64 addr);
const struct region *regions_before(const struct regions *regions, u64 addr);

/* The body must not delete or replace @region_. */
#define regions_for_each(region_, regions)                                       \
	for (const struct region *(region_) = regions_first(regions); (region_); \
	     (region_) = regions_next(region_))

#endif

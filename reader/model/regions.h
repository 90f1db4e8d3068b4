/* SPDX-License-Identifier: GPL-2.0-only */
/* The named ranges of code at one time.  They may nest. */
#ifndef MODEL_REGIONS_H
#define MODEL_REGIONS_H

#include "model/event.h"

struct regions;

int regions_open(struct regions **regions);
void regions_close(struct regions *regions);

/* Copies the name.  These two invalidate what the others returned. */
int regions_add(struct regions *regions, const struct region *region);
void regions_del(struct regions *regions, const struct region *region);

/* The one with the same address, size and kind, or NULL.  Adding such a one replaces it. */
const struct region *regions_get(const struct regions *regions, const struct region *region);

/* The innermost region that holds @addr, or NULL. */
const struct region *regions_find(const struct regions *regions, u64 addr);

/* Moves *@addr past any regions that hold it; returns where the next starts, or UINT64_MAX. */
u64 regions_next_hole(const struct regions *regions, u64 *addr);

/* All of them, by address, and the outer before the inner. */
const struct region *regions_list(const struct regions *regions, size_t *count);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Follows perf's maps of the kernel, as the recording's records and ours change
 * them.  perf applies a poke only inside a map, and only to the one in which it
 * starts.  It misplaces a KSYMBOL that starts inside a map, and an unregistering
 * one removes the whole map that holds its address.
 */
#ifndef EXPORT_PERFDATA_MAPS_H
#define EXPORT_PERFDATA_MAPS_H

#include "export/perfdata/additions.h"

struct maps {
	struct regions *regions; /* they do not nest */
	struct memory *memory;	 /* the code as it is by now */
	struct additions *additions;
};

/* The kind of a map that the recording made, and that is not known to be of use. */
#define KIND_FOREIGN REGION_POOL

/* Notes a map that perf has without our help. */
int maps_note(struct maps *maps, u64 addr, u64 end, enum region_kind kind);

/* Follows one of the recording's own records. */
int maps_follow(struct maps *maps, const struct ksymbol *ksymbol);

/* Removes all that overlap the range. */
void maps_evict(struct maps *maps, u64 addr, u64 end);

/* Gives a life a map.  One with no file has but one name, so a module needs one a function. */
int maps_create(struct maps *maps, struct life *life);

/* Adds a poke, in a piece for each map. */
void maps_poke(struct maps *maps, u64 addr, const u8 *old, const u8 *new, size_t len);

/* Pokes into the range what it holds: as fresh code, or as a change from itself. */
void maps_fill(struct maps *maps, u64 addr, u64 end, bool fresh);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The net effect, between two times, of textpoke's own detaching and attaching again. */
#ifndef QUERY_OWN_H
#define QUERY_OWN_H

#include "journal/timeline.h"
#include "query/compare.h"

/* All zeros is none. */
struct own_changes {
	struct regions *regions; /* that came or went */
	struct memory *written;	 /* nonzero where the next two mean something */
	struct memory *old, *new;
};

/* Reads only the resyncs of that history's gaps.  Free @own whatever happens. */
int own_changes_find(struct own_changes *own, const char *path, const char *boot,
		     const struct timeline *timeline, u64 since, u64 until);
void own_changes_free(struct own_changes *own);

bool is_own_region(const struct own_changes *own, const struct region *region);

/* Not if somebody else has had a hand in it, which shows in either side's bytes. */
bool is_own_difference(const struct own_changes *own, const struct difference *difference);

#endif

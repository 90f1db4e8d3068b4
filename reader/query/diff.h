/* SPDX-License-Identifier: GPL-2.0-only */
/* The net change to the kernel's code between two times. */
#ifndef QUERY_DIFF_H
#define QUERY_DIFF_H

#include "journal/replay.h"
#include "query/compare.h"
#include "query/filter.h"
#include "query/own.h"

struct diff {
	/* The question, which the caller fills in. */
	const char *path, *boot; /* of the history */
	u64 since, until;	 /* since is 0 for the baseline */
	const struct filter *filter;
	struct disasm *disasm;

	/* From diff_replay(). */
	struct state before;
	const struct state *after;
	struct replay *later; /* if the caller's did not go on to the end */

	/* Nonzero where a chosen author wrote, or changed a region; NULL if all are chosen. */
	struct memory *written, *mapped;
	struct memory *vacated; /* nonzero where a region was removed; NULL until needed */
	struct own_changes own;
};

/*
 * Finds the code at both times.  @replay is a new one of that history, with
 * memory and symbols, and must outlive @diff.  Free @diff whatever happens.
 */
int diff_replay(struct diff *diff, struct replay *replay);
void diff_free(struct diff *diff);

/* Whether classic filters are missing at either time.  They are then not compared. */
bool diff_is_thinned(const struct diff *diff);

/* Reports the regions that went, and then those that came.  Anything but 0 stops it. */
typedef int region_change_sink(const struct region *region, bool added, void *context);
int diff_regions(const struct diff *diff, region_change_sink *sink, void *context);

/* Reports the instructions that differ in the regions that lasted, by address. */
int diff_sites(struct diff *diff, difference_sink *sink, void *context);

#endif

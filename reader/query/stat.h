/* SPDX-License-Identifier: GPL-2.0-only */
/* Which causes, tasks and mechanisms patch most, and when. */
#ifndef QUERY_STAT_H
#define QUERY_STAT_H

#include "query/operation.h"

#define STATS_BUCKETS 24

enum stats_key {
	BY_CAUSE,
	BY_TASK,
	BY_MECHANISM,
	STATS_TABLES
};

struct stats_row {
	const char *mechanism; /* NULL for a task */
	const char *name;      /* NULL for a mechanism, or if unknown */
	const char *place;     /* the first site of a key that shares its name, or NULL */
	u64 operations, sites;
	u64 buckets[STATS_BUCKETS]; /* the operations in each equal part of the span */

	/* Of a key's row without a place: the first site that was seen, and what the name is. */
	u64 site;
	char *site_name;
	enum {
		NAME_UNCHECKED,
		NAME_UNIQUE,
		NAME_SHARED,
	} naming;
};

struct stats_table {
	void *tree; /* of the rows, by name */
	VECTOR(struct stats_row *) rows;
	size_t nr_used; /* once sorted, those that have counted anything come first */
};

struct stats {
	u64 since, span;
	u64 losses;
	struct stats_row total;
	struct stats_table tables[STATS_TABLES];
	struct operations *operations;

	const struct state *state;
	u64 boot_since, boot_offset;
};

/* The histograms cover @span from @since on.  Free @stats whatever happens, and do not move it. */
int stats_init(struct stats *stats, const struct filter *filter, u64 since, u64 span);
void stats_free(struct stats *stats);

/* This boot's time @since lies @offset into the span.  @state follows its events. */
void stats_begin_boot(struct stats *stats, const struct state *state, u64 since, u64 offset);

/* Takes any event, while the state is as it was before. */
int stats_put(struct stats *stats, const struct event *event);

/* Counts the operations that are still open, and sorts each table busiest first. */
int stats_end_boot(struct stats *stats);

#endif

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
	u64 operations, sites;
	u64 buckets[STATS_BUCKETS]; /* the operations in each equal part of the span */
};

struct stats_table {
	void *tree; /* of the rows, by name */
	VECTOR(struct stats_row *) rows;
};

struct stats {
	u64 since, span;
	u64 losses;
	struct stats_row total;
	struct stats_table tables[STATS_TABLES];
	struct operations *operations;
};

/* The histograms span @since to @until.  Free @stats whatever happens, and do not move it. */
int stats_init(struct stats *stats, const struct filter *filter, u64 since, u64 until);
void stats_free(struct stats *stats);

/* Takes any event, with the state as it was before. */
int stats_put(struct stats *stats, const struct state *state, const struct event *event);

/* Counts the operations that are still open, and sorts each table busiest first. */
int stats_finish(struct stats *stats);

#endif

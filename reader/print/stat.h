/* SPDX-License-Identifier: GPL-2.0-only */
/* Which causes, tasks and mechanisms patch most, and when. */
#ifndef PRINT_STAT_H
#define PRINT_STAT_H

#include "query/operation.h"

struct stats;

/* The histograms span @since to @until. */
int stats_open(struct stats **stats, u64 since, u64 until);
void stats_close(struct stats *stats);

int stats_add(struct stats *stats, const struct operation *operation);

/* Text has the busiest few of each table unless @all is set; JSON has all. */
void put_stats(struct text *text, struct stats *stats, bool all);
void put_stats_json(struct text *text, struct stats *stats);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Statistics as tables. */
#ifndef PRINT_STAT_H
#define PRINT_STAT_H

#include "print/text.h"
#include "query/stat.h"

/* Text has the busiest few of each table unless @all is set; JSON has all. */
void put_stats(struct text *text, const struct stats *stats, bool all);
void put_stats_json(struct text *text, const struct stats *stats);

#endif

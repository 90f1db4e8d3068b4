// SPDX-License-Identifier: GPL-2.0-only
#include <search.h>
#include <stdlib.h>

#include "query/stat.h"

#define ROWS_MAX 65536 /* of a table; later names share one row */

static int by_name(const void *left, const void *right)
{
	const struct stats_row *a = left, *b = right;

	return strcmp(a->mechanism ?: "", b->mechanism ?: "") ?:
		       strcmp(a->name ?: "", b->name ?: "");
}

static int busiest_first(const void *left, const void *right)
{
	const struct stats_row *a = *(struct stats_row *const *)left,
			       *b = *(struct stats_row *const *)right;

	if (a->operations != b->operations)
		return COMPARE(b->operations, a->operations);
	if (a->sites != b->sites)
		return COMPARE(b->sites, a->sites);
	return by_name(a, b);
}

static struct stats_row *find_row(struct stats_table *table, const char *mechanism,
				  const char *name)
{
	struct stats_row key, **found, *row;

	key.mechanism = mechanism;
	key.name = name;
	found = tfind(&key, &table->tree, by_name);
	if (!found && table->rows.count >= ROWS_MAX) {
		key.name = "(others)";
		found = tfind(&key, &table->tree, by_name);
	}
	if (found)
		return *found;
	row = calloc(1, sizeof(*row) + strlen(key.name ?: "") + 1);
	if (!row)
		return NULL;
	row->mechanism = mechanism;
	if (key.name)
		row->name = memcpy(row + 1, key.name, strlen(key.name) + 1);
	if (vector_reserve(&table->rows, 1) || !tsearch(row, &table->tree, by_name)) {
		free(row);
		return NULL;
	}
	table->rows.items[table->rows.count++] = row;
	return row;
}

static int count_operation(const struct operation *operation, void *context)
{
	struct stats *stats = context;
	const char *mechanism = mechanism_name(operation->mechanism);
	u64 elapsed = operation->time - MIN(operation->time, stats->since);
	u64 bucket = MIN(elapsed / (stats->span / STATS_BUCKETS + 1), STATS_BUCKETS - 1);
	struct stats_row *rows[STATS_TABLES + 1] = { [STATS_TABLES] = &stats->total };

	if (operation->is_loss) {
		stats->losses++;
		return 0;
	}
	rows[BY_CAUSE] = find_row(&stats->tables[BY_CAUSE], mechanism, operation->cause);
	rows[BY_TASK] = find_row(&stats->tables[BY_TASK], NULL, operation->task.comm);
	rows[BY_MECHANISM] = find_row(&stats->tables[BY_MECHANISM], mechanism, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (!rows[i])
			return fail_memory();
		rows[i]->operations++;
		rows[i]->sites += operation->sites;
		rows[i]->buckets[bucket]++;
	}
	return 0;
}

int stats_init(struct stats *stats, const struct filter *filter, u64 since, u64 until)
{
	static const struct operation_observer observer = { .done = count_operation };

	*stats = (struct stats){ .since = since, .span = until > since ? until - since : 1 };
	return operations_open(&stats->operations, filter, &observer, stats);
}

void stats_free(struct stats *stats)
{
	operations_close(stats->operations);
	for (int i = 0; i < STATS_TABLES; i++) {
		tdestroy(stats->tables[i].tree, free);
		free(stats->tables[i].rows.items);
	}
}

int stats_put(struct stats *stats, const struct state *state, const struct event *event)
{
	int passed = operations_put(stats->operations, state, event);

	return MIN(passed, 0);
}

int stats_finish(struct stats *stats)
{
	int err = operations_flush(stats->operations);

	for (int i = 0; i < STATS_TABLES; i++)
		vector_sort(&stats->tables[i].rows, busiest_first);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "query/stat.h"

#define ROWS_MAX 65536 /* of a table; later names share one row */

static int by_name(const void *left, const void *right)
{
	const struct stats_row *a = left, *b = right;
	int order = strcmp(a->mechanism ?: "", b->mechanism ?: "") ?:
			    strcmp(a->name ?: "", b->name ?: "");

	if (order || a->place == b->place)
		return order;
	return strcmp(a->place ?: "", b->place ?: "");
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

static const char *copy_string(char **room, const char *string)
{
	char *copy = *room;

	if (!string)
		return NULL;
	*room = stpcpy(copy, string) + 1;
	return copy;
}

static struct stats_row *find_row(struct stats_table *table, const char *mechanism,
				  const char *name, const char *place)
{
	struct stats_row key, **found, *row;
	char *room;

	key.mechanism = mechanism;
	key.name = name;
	key.place = place;
	found = tfind(&key, &table->tree, by_name);
	if (!found && table->rows.count >= ROWS_MAX) {
		key.name = "(others)";
		key.place = NULL;
		found = tfind(&key, &table->tree, by_name);
	}
	if (found)
		return *found;
	row = calloc(1, sizeof(*row) + strlen(key.name ?: "") + strlen(key.place ?: "") + 2);
	if (!row)
		return NULL;
	room = (char *)(row + 1);
	row->mechanism = mechanism;
	row->name = copy_string(&room, key.name);
	row->place = copy_string(&room, key.place);
	if (vector_reserve(&table->rows, 1) || !tsearch(row, &table->tree, by_name)) {
		free(row);
		return NULL;
	}
	table->rows.items[table->rows.count++] = row;
	return row;
}

/* The compiler numbers a function's own variables, and starts again in each file. */
static bool is_shared_name(const struct state *state, const char *cause)
{
	definition_vector found = {};
	char name[PLACE_MAX];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(cause, "+"), cause);
	if (strchr(name, '.'))
		return true;
	state_lookup(state, name, &found);
	free(found.items);
	return found.count > 1;
}

/* Hands what the row of a name has counted so far to that of its first key. */
static bool split_row(struct stats *stats, struct stats_row *row)
{
	struct stats_row *first =
		find_row(&stats->tables[BY_CAUSE], row->mechanism, row->name, row->site_name);

	if (!first)
		return false;
	first->operations += row->operations;
	first->sites += row->sites;
	for (int i = 0; i < STATS_BUCKETS; i++)
		first->buckets[i] += row->buckets[i];
	row->operations = 0;
	row->naming = NAME_SHARED;
	return true;
}

/*
 * A journal has only the name of a key, but no two keys have a site in common.
 * One key may start at different sites too, as modules come and go.
 */
static struct stats_row *find_cause(struct stats *stats, const char *mechanism,
				    const struct operation *operation)
{
	struct stats_table *table = &stats->tables[BY_CAUSE];
	struct stats_row *row = find_row(table, mechanism, operation->cause, NULL);
	char place[PLACE_MAX];

	if (!row || operation->mechanism != TEXTPOKE_JUMP_LABEL || !operation->cause)
		return row;
	if (row->naming == NAME_UNCHECKED && row->site != operation->first_addr) {
		/* By name, since a site has another address in each boot. */
		state_name(stats->state, operation->first_addr, place);
		row->site = operation->first_addr;
		row->site_name = row->site_name ?: strdup(place);
		if (!row->site_name || !strcmp(row->site_name, place))
			return row->site_name ? row : NULL;
		row->naming = NAME_UNIQUE;
		if (table->rows.count < ROWS_MAX && is_shared_name(stats->state, row->name) &&
		    !split_row(stats, row))
			return NULL;
	}
	if (row->naming != NAME_SHARED)
		return row;
	return find_row(table, mechanism, row->name,
			state_name(stats->state, operation->first_addr, place));
}

static int count_operation(const struct operation *operation, void *context)
{
	struct stats *stats = context;
	const char *mechanism = mechanism_name(operation->mechanism);
	u64 elapsed =
		operation->time - MIN(operation->time, stats->boot_since) + stats->boot_offset;
	u64 bucket = MIN(elapsed / (stats->span / STATS_BUCKETS + 1), STATS_BUCKETS - 1);
	struct stats_row *rows[STATS_TABLES + 1] = { [STATS_TABLES] = &stats->total };

	if (operation->is_loss) {
		stats->losses++;
		return 0;
	}
	rows[BY_CAUSE] = find_cause(stats, mechanism, operation);
	rows[BY_TASK] = find_row(&stats->tables[BY_TASK], NULL, operation->task.comm, NULL);
	rows[BY_MECHANISM] = find_row(&stats->tables[BY_MECHANISM], mechanism, NULL, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		if (!rows[i])
			return fail_memory();
		rows[i]->operations++;
		rows[i]->sites += operation->sites;
		rows[i]->buckets[bucket]++;
	}
	return 0;
}

int stats_init(struct stats *stats, const struct filter *filter, u64 since, u64 span)
{
	static const struct operation_observer observer = { .done = count_operation };

	*stats = (struct stats){ .since = since, .span = MAX(span, 1) };
	return operations_open(&stats->operations, filter, &observer, stats);
}

static void free_row(void *row)
{
	free(((struct stats_row *)row)->site_name);
	free(row);
}

void stats_free(struct stats *stats)
{
	operations_close(stats->operations);
	for (int i = 0; i < STATS_TABLES; i++) {
		tdestroy(stats->tables[i].tree, free_row);
		free(stats->tables[i].rows.items);
	}
}

void stats_begin_boot(struct stats *stats, const struct state *state, u64 since, u64 offset)
{
	stats->state = state;
	stats->boot_since = since;
	stats->boot_offset = offset;
}

int stats_put(struct stats *stats, const struct event *event)
{
	int passed = operations_put(stats->operations, stats->state, event);

	return MIN(passed, 0);
}

int stats_end_boot(struct stats *stats)
{
	int err = operations_flush(stats->operations);

	for (int i = 0; i < STATS_TABLES; i++) {
		struct stats_table *table = &stats->tables[i];

		vector_sort(&table->rows, busiest_first);
		table->nr_used =
			count_leading(at, table->rows.count, table->rows.items[at]->operations);
	}
	return err;
}

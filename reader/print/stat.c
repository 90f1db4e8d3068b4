// SPDX-License-Identifier: GPL-2.0-only
#include <langinfo.h>
#include <locale.h>
#include <search.h>
#include <stdlib.h>

#include "print/json.h"
#include "print/stat.h"

#define BUCKETS	   24
#define ROWS_SHOWN 10
#define ROWS_MAX   65536 /* of a table; later names share one row */

enum {
	BY_CAUSE,
	BY_TASK,
	BY_MECHANISM,
	TABLES
};

static const char *const headings[TABLES] = { "cause", "task", "mechanism" };

struct row {
	const char *mechanism; /* NULL for a task */
	const char *name;      /* NULL for a mechanism, or if unknown */
	u64 operations, sites;
	u64 buckets[BUCKETS];
};

struct table {
	void *tree;
	VECTOR(struct row *) rows;
};

struct stats {
	u64 since, span;
	u64 losses;
	struct row total;
	struct table tables[TABLES];
};

int stats_open(struct stats **stats, u64 since, u64 until)
{
	*stats = calloc(1, sizeof(**stats));
	if (!*stats)
		return fail_memory();
	(*stats)->since = since;
	(*stats)->span = until > since ? until - since : 1;
	return 0;
}

void stats_close(struct stats *stats)
{
	for (int i = 0; stats && i < TABLES; i++) {
		tdestroy(stats->tables[i].tree, free);
		free(stats->tables[i].rows.items);
	}
	free(stats);
}

static int by_name(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return strcmp(a->mechanism ?: "", b->mechanism ?: "") ?:
		       strcmp(a->name ?: "", b->name ?: "");
}

static int busiest_first(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left, *b = *(struct row *const *)right;

	return COMPARE(b->operations, a->operations) ?:
		       COMPARE(b->sites, a->sites)   ?:
						       by_name(a, b);
}

static struct row *find_row(struct table *table, const char *mechanism, const char *name)
{
	struct row key, **found, *row;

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

int stats_add(struct stats *stats, const struct operation *operation)
{
	const char *mechanism = mechanism_name(operation->mechanism);
	u64 elapsed = operation->time - MIN(operation->time, stats->since);
	u64 bucket = MIN(elapsed / (stats->span / BUCKETS + 1), BUCKETS - 1);
	struct row *rows[TABLES + 1] = { [TABLES] = &stats->total };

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

static struct table *sorted(struct stats *stats, int which)
{
	struct table *table = &stats->tables[which];

	vector_sort(&table->rows, busiest_first);
	return table;
}

static bool locale_is_utf8(void)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
	bool utf8 = locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");

	if (locale)
		freelocale(locale);
	return utf8;
}

static u64 tallest_bucket(const struct table *table)
{
	u64 tallest = 1;

	vector_for_each(row, &table->rows)
		for (int i = 0; i < BUCKETS; i++)
			tallest = MAX(tallest, (*row)->buckets[i]);
	return tallest;
}

/* A table's rows share one scale, so that the busiest stands out. */
static void put_histogram(struct text *text, const struct row *row, u64 tallest)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char ascii[] = " .:-=+*%#";
	bool utf8 = locale_is_utf8();

	put(text, "|");
	put_colour(text, CYAN);
	for (int i = 0; i < BUCKETS; i++) {
		u64 height = (row->buckets[i] * 8 + tallest - 1) / tallest;

		if (utf8)
			put(text, blocks[height]);
		else
			put_bytes(text, &ascii[height], 1);
	}
	put_colour(text, PLAIN);
	put(text, "|");
}

/* A table's rows share the unit that suits its @busiest. */
static void put_rate(struct text *text, const struct row *row, const struct row *busiest, u64 span)
{
	static const struct {
		double seconds;
		const char *name;
	} units[] = { { 1, "s" }, { 60, "min" }, { 3600, "h" }, { 86400, "day" } };
	double rate = (double)row->operations * NSEC_PER_SEC / (double)span;
	double most = (double)busiest->operations * NSEC_PER_SEC / (double)span;
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(units) && most * units[i].seconds < 1)
		i++;
	put_format(text, "%9.1f/%-3s ", rate * units[i].seconds, units[i].name);
}

static void put_table(struct text *text, struct stats *stats, int which, size_t shown)
{
	const struct table *table = sorted(stats, which);
	u64 tallest = tallest_bucket(table);

	put_colour(text, BOLD);
	put_format(text, "\n%10s %10s %11s    %-*s  %s", "operations", "sites", "rate", BUCKETS + 2,
		   "over time", headings[which]);
	put_colour(text, PLAIN);
	put(text, "\n");
	for (size_t i = 0; i < MIN(shown, table->rows.count); i++) {
		const struct row *row = table->rows.items[i];

		put_format(text, "%10" PRIu64 " %10" PRIu64 " ", row->operations, row->sites);
		put_rate(text, row, table->rows.items[0], stats->span);
		put(text, " ");
		put_histogram(text, row, tallest);
		put(text, "  ");
		put_name(text, which == BY_MECHANISM ? row->mechanism : row->name ?: "unknown");
		if (which == BY_CAUSE)
			put_format(text, " (%s)", row->mechanism);
		put(text, "\n");
	}
	if (table->rows.count > shown)
		put_format(text, "%10s and %zu more, which -v shows\n", "...",
			   table->rows.count - shown);
}

void put_stats(struct text *text, struct stats *stats, bool all)
{
	put_count(text, stats->total.operations, "operation");
	put(text, " and ");
	put_count(text, stats->total.sites, "site");
	put_format(text, " in %.1f s", (double)stats->span / NSEC_PER_SEC);
	if (stats->losses) {
		put(text, ", not counting what was lost on ");
		put_count(text, stats->losses, "occasion");
	}
	put(text, "\n");
	for (int i = 0; i < TABLES && stats->total.operations; i++)
		put_table(text, stats, i, all ? SIZE_MAX : ROWS_SHOWN);
}

static void json_counts(struct text *text, const struct row *row)
{
	json_number(text, "operations", row->operations);
	json_number(text, "sites", row->sites);
	json_key(text, "histogram");
	for (int i = 0; i < BUCKETS; i++) {
		put(text, i ? "," : "[");
		put_decimal(text, row->buckets[i]);
	}
	put(text, "]");
	json_end(text);
}

void put_stats_json(struct text *text, struct stats *stats)
{
	json_begin(text, "total");
	json_seconds(text, "since", stats->since);
	json_seconds(text, "until", stats->since + stats->span);
	json_number(text, "losses", stats->losses);
	json_counts(text, &stats->total);
	for (int i = 0; i < TABLES; i++) {
		const struct table *table = sorted(stats, i);

		vector_for_each(row, &table->rows) {
			json_begin(text, headings[i]);
			if (i != BY_TASK)
				json_string(text, "mechanism", (*row)->mechanism);
			if (i != BY_MECHANISM)
				json_string(text, i == BY_TASK ? "comm" : "cause", (*row)->name);
			json_counts(text, *row);
		}
	}
}

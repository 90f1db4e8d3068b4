// SPDX-License-Identifier: GPL-2.0-only
#include <langinfo.h>
#include <locale.h>

#include "print/json.h"
#include "print/stat.h"

#define ROWS_SHOWN 10

static const char *const headings[STATS_TABLES] = { "cause", "task", "mechanism" };

static bool locale_is_utf8(void)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
	bool utf8 = locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");

	if (locale)
		freelocale(locale);
	return utf8;
}

static u64 tallest_bucket(const struct stats_table *table)
{
	u64 tallest = 1;

	for (size_t row = 0; row < table->nr_used; row++)
		for (int i = 0; i < STATS_BUCKETS; i++)
			tallest = MAX(tallest, table->rows.items[row]->buckets[i]);
	return tallest;
}

/* A table's rows share one scale, so that the busiest stands out. */
static void put_histogram(struct text *text, const struct stats_row *row, u64 tallest)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char ascii[] = " .:-=+*%#";
	bool utf8 = locale_is_utf8();

	put(text, "|");
	put_colour(text, CYAN);
	for (int i = 0; i < STATS_BUCKETS; i++) {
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
static void put_rate(struct text *text, const struct stats_row *row,
		     const struct stats_row *busiest, u64 span)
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

static void put_table(struct text *text, const struct stats *stats, int which, size_t shown)
{
	const struct stats_table *table = &stats->tables[which];
	u64 tallest = tallest_bucket(table);

	put_colour(text, BOLD);
	put_format(text, "\n%10s %10s %11s    %-*s  %s", "operations", "sites", "rate",
		   STATS_BUCKETS + 2, "over time", headings[which]);
	put_colour(text, PLAIN);
	put(text, "\n");
	for (size_t i = 0; i < MIN(shown, table->nr_used); i++) {
		const struct stats_row *row = table->rows.items[i];

		put_format(text, "%10" PRIu64 " %10" PRIu64 " ", row->operations, row->sites);
		put_rate(text, row, table->rows.items[0], stats->span);
		put(text, " ");
		put_histogram(text, row, tallest);
		put(text, "  ");
		put_name(text, which == BY_MECHANISM ? row->mechanism : row->name ?: "unknown");
		if (row->place) {
			put(text, " at ");
			put_name(text, row->place);
		}
		if (which == BY_CAUSE)
			put_format(text, " (%s)", row->mechanism);
		put(text, "\n");
	}
	if (table->nr_used > shown)
		put_format(text, "%10s and %zu more, which -v shows\n", "...",
			   table->nr_used - shown);
}

void put_stats(struct text *text, const struct stats *stats, bool all)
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
	for (int i = 0; i < STATS_TABLES && stats->total.operations; i++)
		put_table(text, stats, i, all ? SIZE_MAX : ROWS_SHOWN);
}

static void json_counts(struct text *text, const struct stats_row *row)
{
	json_number(text, "operations", row->operations);
	json_number(text, "sites", row->sites);
	json_key(text, "histogram");
	for (int i = 0; i < STATS_BUCKETS; i++) {
		put(text, i ? "," : "[");
		put_decimal(text, row->buckets[i]);
	}
	put(text, "]");
	json_end(text);
}

void put_stats_json(struct text *text, const struct stats *stats)
{
	json_begin(text, "total");
	json_seconds(text, "since", stats->since);
	json_seconds(text, "until", stats->since + stats->span);
	json_number(text, "losses", stats->losses);
	json_counts(text, &stats->total);
	for (int i = 0; i < STATS_TABLES; i++) {
		const struct stats_table *table = &stats->tables[i];

		for (size_t at = 0; at < table->nr_used; at++) {
			const struct stats_row *row = table->rows.items[at];

			json_begin(text, headings[i]);
			if (i != BY_TASK)
				json_string(text, "mechanism", row->mechanism);
			if (i != BY_MECHANISM)
				json_string(text, i == BY_TASK ? "comm" : "cause", row->name);
			if (row->place)
				json_string(text, "symbol", row->place);
			json_counts(text, row);
		}
	}
}

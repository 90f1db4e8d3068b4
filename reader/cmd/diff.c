// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "cmd/query.h"
#include "print/compare.h"
#include "print/json.h"
#include "print/lines.h"
#include "query/diff.h"

enum {
	OPTION_JSON = OPTION_OWN
};

struct listing {
	struct query query;
	bool json;
	struct diff diff;
	struct text text;
	u64 sites, added, removed;
};

static int list_region(const struct region *region, bool added, void *context)
{
	struct listing *listing = context;
	struct text *text = &listing->text;

	if (added)
		listing->added++;
	else
		listing->removed++;
	if (listing->json) {
		json_begin(text, added ? "region_add" : "region_del");
		json_region(text, region);
		json_end(text);
	} else {
		put_region_line(text, region, added);
	}
	return text_write_if_full(text, stdout);
}

static int list_site(const struct difference *difference, void *context)
{
	struct listing *listing = context;
	const struct diff *diff = &listing->diff;
	struct text *text = &listing->text;

	listing->sites++;
	if (listing->json) {
		json_begin(text, "poke");
		json_place(text, diff->after, difference->addr);
		json_bytes(text, "old", difference->old, difference->len);
		json_bytes(text, "new", difference->new, difference->len);
		json_end(text);
	} else {
		put_difference(text, diff->disasm, diff->after, difference);
	}
	return text_write_if_full(text, stdout);
}

static int conclude(struct listing *listing)
{
	struct text *text = &listing->text;
	int err;

	if (!listing->sites && !listing->added && !listing->removed) {
		err = query_check_symbols(&listing->query);
		if (!err)
			note("no net change");
		return err;
	}
	put_count(text, listing->sites, "site");
	put(text, " changed, ");
	put_count(text, listing->added, "region");
	note("%s added, %" PRIu64 " removed", text_string(text), listing->removed);
	return EXIT_FINDING;
}

static int compare(struct listing *listing)
{
	struct query *query = &listing->query;
	struct diff *diff = &listing->diff;
	u64 since;
	int err;

	*diff = (struct diff){ .path = query->path, .boot = query->boot, .filter = &query->filter };
	err = disasm_open(&diff->disasm, replay_identity(query->replay)->machine) ?:
		      query_range(query, true, &since, &diff->until);
	if (err)
		return err;
	if (query->since)
		diff->since = since;
	err = diff_replay(diff, query->replay);
	if (err)
		return err;
	err = diff_regions(diff, list_region, listing) ?: diff_sites(diff, list_site, listing);
	if (err)
		return err;
	err = text_write(&listing->text, stdout) ?: query_note_gaps(query, since, diff->until);
	if (err)
		return err;
	return conclude(listing);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, OPTION_JSON },
		BOOT_OPTION,
		RANGE_OPTIONS,
		FILTER_OPTIONS,
		OPTIONS_END,
	};
	struct listing listing = { .text.colour = wants_colour(stdout) };
	struct query *query = &listing.query;
	int option, status;

	while ((option = next_option(argc, argv, BOOT_LETTERS RANGE_LETTERS, options)) != -1)
		if (!query_option(query, option))
			listing.json = true;
	status = query_open(query, argc - optind, argv + optind, STATE_MEMORY | STATE_SYMBOLS);
	if (!status)
		status = compare(&listing);
	query_note_damage(query, listing.diff.later);
	diff_free(&listing.diff);
	disasm_close(listing.diff.disasm);
	free(listing.text.items);
	return query_close(query, status);
}

/* clang-format off */
const struct command diff_command = {
	.name = "diff",
	.summary = "show the net change between two times",
	.help = "usage: textpoke diff [OPTION...] [JOURNAL]\n\n"
		"Compares the code at two times, by default the start and the end of the history,\n"
		"and lists the regions that came or went and the instructions that differ.\n"
		"Exits 1 if there are any.\n\n"
		"      --json            an object a region or site\n"
		BOOT_HELP RANGE_HELP FILTER_HELP "\n"
		JOURNAL_HELP TIME_HELP "\n"
		"Examples:\n"
		"  textpoke diff --since yesterday\n"
		"  textpoke diff --since 14:00 --until 14:05 --module xfs\n",
	.run = run,
};
/* clang-format on */

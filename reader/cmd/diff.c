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
	const char *boot; /* for JSON, where there are several */
	u64 sites, added, removed, reboots;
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
		json_boot(text, listing->boot);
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
		json_boot(text, listing->boot);
		json_end(text);
	} else {
		put_difference(text, diff->disasm, diff->after, difference);
	}
	return text_write_if_full(text, stdout);
}

/* A boot replaces all of the code, so that is never "no change". */
static int conclude(struct listing *listing)
{
	struct text *text = &listing->text;
	int err;

	if (!listing->sites && !listing->added && !listing->removed && !listing->reboots) {
		err = query_check_symbols(&listing->query);
		if (!err)
			note("no net change");
		return err;
	}
	put_count(text, listing->sites, "site");
	put(text, " changed, ");
	put_count(text, listing->added, "region");
	put_format(text, " added, %" PRIu64 " removed", listing->removed);
	if (listing->reboots) {
		put(text, ", and ");
		put_count(text, listing->reboots, "reboot");
		put(text, ", across which nothing is compared");
	}
	note("%s", text_string(text));
	return EXIT_FINDING;
}

static int list(struct listing *listing, const struct range *range)
{
	struct query *query = &listing->query;
	struct diff *diff = &listing->diff;
	const char *boot_id = replay_identity(query->replay)->boot_id;
	int err = diff_replay(diff, query->replay);

	if (err)
		return err;
	listing->boot = range->is_alone ? NULL : boot_id;
	listing->reboots += !range->is_first;
	if (!range->is_first && !listing->json)
		put_boot_line(&listing->text, boot_id);
	err = diff_regions(diff, list_region, listing) ?: diff_sites(diff, list_site, listing);
	if (!err)
		err = text_write(&listing->text, stdout);
	if (err)
		return err;
	note_if_thinned(diff->before.thinned ? &diff->before : diff->after);
	return query_note_gaps(query, range->since, range->until);
}

static int compare_boot(struct listing *listing, const struct range *range)
{
	struct query *query = &listing->query;
	struct diff *diff = &listing->diff;
	int err;

	*diff = (struct diff){
		.path = query->path,
		.boot = query->boot,
		.since = range->from_start ? 0 : range->since,
		.until = range->until,
		.filter = &query->filter,
	};
	err = disasm_open(&diff->disasm, replay_identity(query->replay)->machine) ?:
		      list(listing, range);
	query_note_damage(query, diff->later);
	diff_free(diff);
	disasm_close(diff->disasm);
	return err;
}

static int compare(struct listing *listing)
{
	struct range range;
	int status = 0;

	while (!status && (status = query_next_range(&listing->query, true, &range)) > 0)
		status = compare_boot(listing, &range);
	return status ?: conclude(listing);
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
	free(listing.text.items);
	return query_close(query, status);
}

/* clang-format off */
const struct command diff_command = {
	.name = "diff",
	.summary = "show the net change between two times",
	.help = "usage: textpoke diff [OPTION...] [JOURNAL]\n\n"
		"Compares the code at two times, and lists the regions that came or went and the\n"
		"instructions that differ.  Exits 1 if there are any.  By default the times are\n"
		"the start of the history and now, or the end of a finished recording.  Over\n"
		"several boots, it compares within each, and exits 1.\n\n"
		"      --json            an object a region or site\n"
		BOOT_HELP RANGE_HELP FILTER_HELP "\n"
		JOURNAL_HELP TIME_HELP "\n"
		"Examples:\n"
		"  textpoke diff --since yesterday\n"
		"  textpoke diff --since 14:00 --until 14:05 --module xfs\n",
	.run = run,
};
/* clang-format on */

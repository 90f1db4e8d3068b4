// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <sys/stat.h>

#include "cmd/query.h"
#include "print/compare.h"
#include "print/json.h"
#include "print/lines.h"

enum {
	OPTION_JSON = OPTION_OWN
};

struct diff {
	struct query query;
	bool json;
	u64 since, until;
	struct state before;
	const struct state *after;
	struct replay *later; /* if the query's own does not go on to the end */
	/* Nonzero where a chosen author wrote, or changed a region; NULL if all are chosen. */
	struct memory *written, *mapped;
	struct memory *vacated; /* nonzero where a region was removed; NULL until needed */
	struct disasm *disasm;
	struct text text;
	u64 done; /* the end of the last difference, which may lie in the next page */
	u64 sites, added, removed;
};

static int copy_event(const struct event *event, void *state)
{
	return state_apply(state, event);
}

static int mark(struct memory *marks, u64 addr, u64 size)
{
	static u8 ones[POKE_MAX];

	if (!ones[0])
		memset(ones, 1, sizeof(ones));
	return memory_write(marks, addr, ones, MIN(size, sizeof(ones)));
}

static int mark_authors(const struct event *event, void *context)
{
	struct diff *diff = context;
	u8 chosen = filter_event(&diff->query.filter, event);
	int err = 0;

	if (!event_changes(event))
		return 0;
	if (event->type != EVENT_POKES)
		return memory_write(diff->mapped, event->region.addr, &chosen, 1);
	for (size_t i = 0; chosen && !err && i < event->pokes.count; i++)
		err = mark(diff->written, event->pokes.items[i].addr, event->pokes.items[i].len);
	return err;
}

static int mark_vacated(const struct event *event, void *vacated)
{
	if (event->type != EVENT_REGION_DEL)
		return 0;
	return mark(vacated, event->region.addr, event->region.size);
}

static bool is_marked(const struct memory *marks, u64 addr)
{
	u8 value = !marks;

	if (marks)
		memory_read(marks, addr, &value, 1);
	return value;
}

static int replay_vacating(struct diff *diff, struct replay *replay)
{
	int err = memory_open(&diff->vacated);

	return err ?: replay_observe(replay, diff->until, mark_vacated, diff->vacated);
}

static int replay_to_end(struct diff *diff)
{
	const struct filter *filter = &diff->query.filter;
	struct replay *replay = diff->query.replay;
	struct stat st;
	int err;

	if (filter->mechanisms || filter->pids.count || filter->comms.count) {
		err = memory_open(&diff->written) ?: memory_open(&diff->mapped);
		return err ?: replay_observe(replay, diff->until, mark_authors, diff);
	}
	if (stat(diff->query.path, &st) || !S_ISDIR(st.st_mode))
		return replay_vacating(diff, replay);

	/* Only a new replay can start from a later segment. */
	state_free(replay_state(replay));
	err = query_reopen(&diff->query, STATE_MEMORY | STATE_SYMBOLS, &diff->later);
	if (err)
		return err;
	diff->after = replay_state(diff->later);
	return replay_advance(diff->later, diff->until);
}

static int replay_both(struct diff *diff)
{
	struct replay *replay = diff->query.replay;
	int err = query_range(&diff->query, true, &diff->since, &diff->until);

	diff->after = replay_state(replay);
	if (!err)
		err = replay_advance(replay, diff->query.since ? diff->since : 0);
	if (!err)
		err = state_init(&diff->before, STATE_MEMORY | STATE_SYMBOLS) ?:
			      state_describe(diff->after, copy_event, &diff->before);
	return err ?: replay_to_end(diff);
}

static bool has_region(const struct state *state, const struct region *region)
{
	const struct region *same = regions_get(state->regions, region);

	return same && same->id == region->id && !strcmp(same->name, region->name);
}

/* Lists those of @from that @to lacks, and returns how many. */
static u64 list_regions(struct diff *diff, const struct state *from, const struct state *to)
{
	bool added = from == diff->after;
	u64 listed = 0;

	regions_for_each(region, from->regions) {
		if (has_region(to, region) || !filter_region(&diff->query.filter, region) ||
		    !is_marked(diff->mapped, region->addr))
			continue;
		listed++;
		if (!diff->json) {
			put_region_line(&diff->text, region, added);
			continue;
		}
		json_begin(&diff->text, added ? "region_add" : "region_del");
		json_region(&diff->text, region);
		json_end(&diff->text);
	}
	return listed;
}

/* A region that came or went has been listed, and its bytes need not be. */
static bool is_lasting(const struct diff *diff, u64 addr)
{
	const struct region *old = regions_find(diff->before.regions, addr);
	const struct region *new = regions_find(diff->after->regions, addr);

	return old && new && has_region(diff->after, old) && has_region(&diff->before, new);
}

static int find_vacated(struct diff *diff)
{
	struct replay *replay = NULL;
	int err = query_reopen(&diff->query, 0, &replay);

	err = err ?: replay_advance(replay, diff->query.since ? diff->since : 0);
	err = err ?: replay_vacating(diff, replay);
	replay_close(replay);
	return err;
}

/* Returns 1 for what a slot or a program that came and went has left behind in its pool. */
static int is_leftover(struct diff *diff, u64 addr)
{
	if (regions_find(diff->after->regions, addr)->kind != TEXTPOKE_KIND_POOL)
		return 0;
	return (diff->vacated ? 0 : find_vacated(diff)) ?: is_marked(diff->vacated, addr);
}

static int list_difference(const struct difference *difference, void *context)
{
	struct diff *diff = context;
	struct text *text = &diff->text;
	u64 addr = difference->addr, first = 0;
	int leftover;

	while (first + 1 < difference->len && difference->old[first] == difference->new[first])
		first++;
	if (addr + first < diff->done || !is_lasting(diff, addr + first) ||
	    !is_marked(diff->written, addr + first) ||
	    !filter_site(&diff->query.filter, diff->after, addr))
		return 0;
	leftover = is_leftover(diff, addr + first);
	if (leftover)
		return MIN(leftover, 0);
	diff->done = addr + difference->len;
	diff->sites++;
	if (diff->json) {
		json_begin(text, "poke");
		json_place(text, diff->after, addr);
		json_bytes(text, "old", difference->old, difference->len);
		json_bytes(text, "new", difference->new, difference->len);
		json_end(text);
	} else {
		put_difference(text, diff->disasm, diff->after, difference);
	}
	return 0;
}

/* Whether all of a page has passed from one region to another, as from module to module. */
static bool changed_hands(const struct diff *diff, u64 page)
{
	const struct region *region = regions_find(diff->after->regions, page);

	return region && region->addr + region->size - page >= MEMORY_PAGE &&
	       !has_region(&diff->before, region);
}

static int list_sites(struct diff *diff)
{
	struct difference page = { .len = MEMORY_PAGE, .before = &diff->before };
	int err = 0;

	while (!err && (page.new = memory_next_page(diff->after->memory, &page.addr))) {
		page.old = memory_page(diff->before.memory, page.addr);
		if (page.old && memcmp(page.old, page.new, MEMORY_PAGE) != 0 &&
		    !changed_hands(diff, page.addr))
			err = compare_code(diff->disasm, diff->after, &page, list_difference, diff) ?:
				      text_write(&diff->text, stdout);
		page.addr += MEMORY_PAGE;
		if (!page.addr)
			break;
	}
	return err;
}

static int conclude(struct diff *diff)
{
	struct text *text = &diff->text;
	int err = query_note_gaps(&diff->query, diff->since, diff->until);

	if (err)
		return err;
	if (!diff->sites && !diff->added && !diff->removed) {
		err = query_check_symbols(&diff->query);
		if (!err)
			note("no net change");
		return err;
	}
	put_count(text, diff->sites, "site");
	put(text, " changed, ");
	put_count(text, diff->added, "region");
	note("%s added, %" PRIu64 " removed", text_string(text), diff->removed);
	return EXIT_FINDING;
}

static int compare(struct diff *diff)
{
	int err = disasm_open(&diff->disasm, replay_identity(diff->query.replay)->machine);

	if (!err)
		err = replay_both(diff);
	if (err)
		return err;
	diff->removed = list_regions(diff, &diff->before, diff->after);
	diff->added = list_regions(diff, diff->after, &diff->before);
	err = text_write(&diff->text, stdout) ?: list_sites(diff);
	return err ?: conclude(diff);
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
	struct diff diff = { .text.colour = wants_colour(stdout) };
	int option, status;

	while ((option = next_option(argc, argv, BOOT_LETTERS RANGE_LETTERS, options)) != -1)
		if (!query_option(&diff.query, option))
			diff.json = true;
	status =
		query_open(&diff.query, argc - optind, argv + optind, STATE_MEMORY | STATE_SYMBOLS);
	if (!status)
		status = compare(&diff);
	free(diff.text.items);
	disasm_close(diff.disasm);
	memory_close(diff.written);
	memory_close(diff.mapped);
	memory_close(diff.vacated);
	query_close_replay(&diff.query, diff.later);
	state_free(&diff.before);
	return query_close(&diff.query, status);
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

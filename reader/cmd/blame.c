// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two passes.  The first skips the pokes, and learns where the function lies at
 * the time asked for.  The second follows only those bytes.
 */
#include <stdlib.h>

#include "cmd/query.h"
#include "model/classic.h"
#include "print/annotate.h"
#include "print/date.h"
#include "query/lookup.h"

enum {
	OPTION_JSON = OPTION_OWN
};

struct inquiry {
	struct query query;
	bool json;
	u64 since, at; /* since is 0 for the start */
	const struct timeline *timeline;
	struct disasm *disasm;
	struct subject subject;
	struct blame blame;
};

static const char *show(const struct inquiry *inquiry, u64 time, char buffer[TIME_MAX])
{
	return format_time(timeline_clocks(inquiry->timeline, time), time, buffer);
}

static int find_times(struct inquiry *inquiry)
{
	struct query *query = &inquiry->query;

	if (!query->at)
		query->at = query->until;
	return query_at(query, &inquiry->at)				?:
		       query_since(query, inquiry->at, &inquiry->since) ?:
		       replay_timeline(query->replay, &inquiry->timeline);
}

/* If @name existed at another time, that is what the user needs to hear. */
static int fail_absent(const struct inquiry *inquiry, const char *name)
{
	char safe[SAFE_MAX], since[TIME_MAX], until[TIME_MAX];
	struct lifetime lifetime;
	struct replay *replay;
	int status = query_reopen(&inquiry->query, STATE_SYMBOLS, &replay);

	if (status)
		return status;
	status = lookup_lifetime(replay, name, &lifetime);
	replay_close(replay);
	if (status < 0)
		return status;
	if (!status)
		return fail_unknown_symbol(replay_state(inquiry->query.replay), name);
	return fail(ENOENT,
		    "the symbol '%s' does not exist at that time; try --at between %s and %s",
		    safe_name(name, safe), show(inquiry, lifetime.since, since),
		    show(inquiry, MIN(lifetime.until - 1, inquiry->timeline->last), until));
}

static int fail_thinned(const char *text)
{
	char safe[SAFE_MAX];

	return fail(ERANGE,
		    "the code at '%s' is not known at that time: any that was there had no name, "
		    "and was evicted from the history with the classic filters",
		    safe_name(text, safe));
}

static int find_function(struct inquiry *inquiry, const char *text)
{
	const struct definition *function = &inquiry->subject.function;
	struct replay *replay = inquiry->query.replay;
	const struct state *state = replay_state(replay);
	char name[PLACE_MAX], safe[SAFE_MAX];
	int err = replay_advance(replay, inquiry->at);

	if (err)
		return err;
	err = lookup_function(state, text, &inquiry->subject, name);
	if (inquiry->subject.addr && state_is_thinned_at(state, inquiry->subject.addr))
		return fail_thinned(text);
	if (err)
		return error_code(err) == ENOENT ? fail_absent(inquiry, name) : err;
	if (!regions_find(state->regions, function->addr))
		return fail(ENOENT,
			    "the code of '%s' is not in the history: it is boot-time code, "
			    "or only marks the end of a section",
			    safe_name(function->name, safe));
	if (function->size > BLAME_MAX)
		return fail(E2BIG, "'%s' spans %" PRIu64 " bytes, and blame takes at most %u",
			    safe_name(function->name, safe), function->size, BLAME_MAX);
	return blame_init(&inquiry->blame, function->addr, function->size);
}

static int find_authors(struct inquiry *inquiry)
{
	struct replay *replay;
	int err = query_reopen(&inquiry->query, STATE_MEMORY, &replay);

	if (err)
		return err;
	err = blame_follow(&inquiry->blame, replay, inquiry->disasm, &inquiry->query.filter,
			   inquiry->since, inquiry->at);
	query_note_damage(&inquiry->query, replay);
	replay_close(replay);
	return err;
}

static void put_heading(struct text *text, const struct inquiry *inquiry)
{
	const struct definition *function = &inquiry->subject.function;
	char time[TIME_MAX];

	put_colour(text, BOLD);
	put_name(text, function->name);
	put_colour(text, PLAIN);
	if (function->module) {
		put(text, " [");
		put_name(text, function->module);
		put(text, "]");
	}
	put_format(text, " at 0x%" PRIx64 ", as of %s\n", function->addr,
		   show(inquiry, inquiry->at, time));
}

static int print(const struct inquiry *inquiry)
{
	struct replay *replay = inquiry->query.replay;
	struct text text = { .colour = wants_colour(stdout) };
	struct annotation annotation = {
		.blame = &inquiry->blame,
		.disasm = inquiry->disasm,
		.state = replay_state(replay),
		.timeline = inquiry->timeline,
		.marked = inquiry->subject.addr,
		.json = inquiry->json,
	};
	int err;

	if (!inquiry->json)
		put_heading(&text, inquiry);
	put_annotated(&text, &annotation);
	err = text_write(&text, stdout);
	free(text.items);
	if (err)
		return err;
	if (!inquiry->blame.pokes)
		note("no change to this function was found");
	if (is_classic_byte(annotation.state->regions, inquiry->blame.addr) &&
	    inquiry->timeline->thinnings.count)
		note("some changes to classic filters were evicted; 'textpoke log' shows when");
	return query_note_gaps(&inquiry->query, inquiry->since, inquiry->at);
}

static int answer(struct inquiry *inquiry, const char *subject)
{
	int err = find_times(inquiry) ?: find_function(inquiry, subject);

	if (!err)
		err = disasm_open(&inquiry->disasm,
				  replay_identity(inquiry->query.replay)->machine);
	if (err)
		return err;
	return find_authors(inquiry) ?: print(inquiry);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, OPTION_JSON },
		BOOT_OPTION,
		AT_OPTION,
		RANGE_OPTIONS,
		AUTHOR_OPTIONS,
		OPTIONS_END,
	};
	struct inquiry inquiry = {};
	int option, err;

	while ((option = next_option(argc, argv, BOOT_LETTERS RANGE_LETTERS, options)) != -1)
		if (!query_option(&inquiry.query, option))
			inquiry.json = true;
	if (optind == argc || !*argv[optind])
		exit(usage_error("name a function or an address"));
	if (inquiry.query.at && inquiry.query.until)
		exit(usage_error("--at and --until mean the same; give one of them"));
	inquiry.query.about_present =
		!inquiry.query.at && !inquiry.query.until && !inquiry.query.since;
	err = query_open(&inquiry.query, argc - optind - 1, argv + optind + 1, STATE_SYMBOLS);
	if (!err)
		err = answer(&inquiry, argv[optind]);
	disasm_close(inquiry.disasm);
	blame_free(&inquiry.blame);
	return query_close(&inquiry.query, err);
}

/* clang-format off */
const struct command blame_command = {
	.name = "blame",
	.summary = "show who last changed each instruction of a function",
	.help = "usage: textpoke blame [OPTION...] SYMBOL|ADDRESS [JOURNAL]\n\n"
		"Disassembles a function, with who last changed each instruction and why, even\n"
		"if back to what it was.  SYMBOL may be written MODULE:NAME or NAME+0x5.\n"
		"--since and the filters choose which changes count; --until is the same as --at.\n\n"
		"      --json            an object an instruction\n"
		BOOT_HELP AT_HELP RANGE_HELP AUTHOR_HELP "\n"
		JOURNAL_HELP TIME_HELP "\n"
		"Examples:\n"
		"  textpoke blame vfs_read\n"
		"  textpoke blame xfs:xfs_iget --at 14:02\n"
		"  textpoke blame ffffffff8132a4c5 --boot -1\n",
	.run = run,
};
/* clang-format on */

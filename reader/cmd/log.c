// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "cmd/query.h"
#include "print/printer.h"
#include "print/stat.h"

/* Times can step back between CPUs, so a change in range may follow one that is not. */
#define CLOCK_SKEW NSEC_PER_SEC

enum {
	OPTION_JSON = OPTION_OWN,
	OPTION_STAT,
};

struct log {
	struct query query;
	bool verbose, json, stat;
	u64 since, until;
	u64 stop;    /* reading */
	bool peeked; /* at an event that the replay has yet to apply */
};

static int find_range(struct log *log)
{
	struct query *query = &log->query;
	const struct timeline *timeline;
	const struct gap *gap;
	int err;

	log->until = log->stop = REPLAY_END;
	if (!query->since && !query->until && !log->stat)
		return 0;
	err = query_range(query, false, &log->since, &log->until) ?:
		      replay_timeline(query->replay, &timeline);
	if (err)
		return err;
	/* A loss is recorded when it ends. */
	gap = timeline_gap(timeline, log->until);
	log->stop = MIN(gap ? gap->until : log->until, REPLAY_END - CLOCK_SKEW) + CLOCK_SKEW;
	if (log->since > timeline->first)
		return replay_advance(query->replay, log->since - 1);
	return 0;
}

static bool in_range(const struct log *log, const struct event *event)
{
	if (log->query.since && event->time < log->since)
		return false;
	return event->time <= log->until ||
	       (event->type == EVENT_LOST && event->lost.since < log->until);
}

/* Returns 1 with the next event in range, and the replay's state as it was before it. */
static int next_in_range(struct log *log, const struct event **event)
{
	struct replay *replay = log->query.replay;
	int status;

	for (;;) {
		if (log->peeked) {
			status = replay_next(replay, event);
			if (status < 0)
				return status;
		}
		status = replay_peek(replay, event);
		log->peeked = status > 0;
		if (status <= 0)
			return status;
		if ((*event)->time > log->stop)
			return 0;
		if (in_range(log, *event))
			return 1;
	}
}

static void note_no_match(const struct query *query)
{
	int err = query_check_symbols(query);

	note("%s", err ? error_text(err) : "no changes to show");
}

static int list(struct log *log, enum print_format format)
{
	struct query *query = &log->query;
	const struct state *state = replay_state(query->replay);
	const struct event *event;
	struct printer *printer;
	int err, close_err;
	bool matched;

	err = printer_open(&printer, stdout, format, &query->filter,
			   replay_identity(query->replay));
	if (err)
		return err;
	while (!err && (err = next_in_range(log, &event)) > 0)
		err = printer_put(printer, state, event);
	matched = printer_has_matched(printer);
	close_err = printer_close(printer);
	if (close_err)
		return close_err;
	if (!err && !matched)
		note_no_match(query);
	return err;
}

static int summarise(struct log *log)
{
	const struct state *state = replay_state(log->query.replay);
	struct text text = { .colour = wants_colour(stdout) };
	const struct event *event;
	struct stats stats;
	int err;

	err = stats_init(&stats, &log->query.filter, log->since, log->until);
	while (!err && (err = next_in_range(log, &event)) > 0)
		err = stats_put(&stats, state, event);
	if (!err)
		err = stats_finish(&stats);
	if (err)
		goto out;

	if (!stats.total.operations)
		note_no_match(&log->query);
	if (log->json)
		put_stats_json(&text, &stats);
	else
		put_stats(&text, &stats, log->verbose);
	err = text_write(&text, stdout);
	free(text.items);
out:
	stats_free(&stats);
	return err;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "verbose", no_argument, NULL, 'v' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "stat", no_argument, NULL, OPTION_STAT },
		BOOT_OPTION,
		RANGE_OPTIONS,
		FILTER_OPTIONS,
		OPTIONS_END,
	};
	struct log log = { 0 };
	enum print_format format = PRINT_SUMMARY;
	int option, err;

	while ((option = next_option(argc, argv, "v" BOOT_LETTERS RANGE_LETTERS, options)) != -1) {
		query_option(&log.query, option);
		log.verbose |= option == 'v';
		log.json |= option == OPTION_JSON;
		log.stat |= option == OPTION_STAT;
	}
	if (log.json)
		format = PRINT_JSON;
	else if (log.verbose && !log.stat)
		format = PRINT_SITES;
	err = query_open(&log.query, argc - optind, argv + optind,
			 STATE_SYMBOLS | (format == PRINT_SITES ? STATE_MEMORY : 0));
	if (!err)
		err = find_range(&log);
	if (!err)
		err = log.stat ? summarise(&log) : list(&log, format);
	return query_close(&log.query, err);
}

/* clang-format off */
const struct command log_command = {
	.name = "log",
	.summary = "list the recorded changes",
	.help = "usage: textpoke log [OPTION...] [JOURNAL]\n\n"
		"Lists the changes, oldest first, a line an operation.  Losses are always shown.\n\n"
		"  -v, --verbose         every site, disassembled, and any recorded stack\n"
		"      --json            an object a line, and one a site\n"
		"      --stat            which causes, tasks and mechanisms patch most\n"
		BOOT_HELP RANGE_HELP FILTER_HELP "\n"
		"A filter takes a list with commas, and may be repeated.\n"
		JOURNAL_HELP TIME_HELP "\n"
		"Examples:\n"
		"  textpoke log --since -10m\n"
		"  textpoke log -v --symbol 'vfs_*' --mechanism kprobe,ftrace\n"
		"  textpoke log --stat --since yesterday\n"
		"  textpoke log --json --boot -1 | jq -r .cause\n",
	.run = run,
};
/* clang-format on */

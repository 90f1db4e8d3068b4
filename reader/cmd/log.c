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
	bool matched;
	struct stats stats;

	/* Of the boot that is being read. */
	struct range range;
	const struct timeline *timeline;
	u64 stop;	    /* reading */
	bool peeked;	    /* at an event that the replay has yet to apply */
	bool past_baseline; /* the first */
	size_t next_thinning;
	u64 thinning_end; /* of that one; REPLAY_END if there is none */
	struct event eviction;
};

static void find_thinning(struct log *log, size_t from)
{
	const struct timeline *timeline = log->timeline;

	log->thinning_end = REPLAY_END;
	for (size_t i = from; i < timeline->thinnings.count; i++) {
		const struct thinning *thinning = &timeline->thinnings.items[i];

		if (thinning->until < log->range.since || thinning->since > log->range.until)
			continue;
		log->next_thinning = i;
		log->thinning_end = MIN(thinning->until, timeline->last);
		return;
	}
}

/* Like any other loss, it is shown where it ends. */
static int next_eviction(struct log *log, const struct event **event)
{
	if (log->thinning_end == REPLAY_END)
		return 0;
	log->eviction = (struct event){
		.type = EVENT_LOST,
		.time = log->thinning_end,
		.lost = { .since = log->timeline->thinnings.items[log->next_thinning].since,
			  .reason = LOST_EVICTED },
	};
	*event = &log->eviction;
	log->peeked = false;
	find_thinning(log, log->next_thinning + 1);
	return 1;
}

static int start_boot(struct log *log)
{
	const struct range *range = &log->range;
	struct replay *replay = log->query.replay;
	const struct gap *gap;
	int err = replay_timeline(replay, &log->timeline);

	if (err)
		return err;
	/* A loss is recorded when it ends. */
	gap = timeline_gap(log->timeline, range->until);
	log->stop = MIN(gap ? gap->until : range->until, REPLAY_END - CLOCK_SKEW) + CLOCK_SKEW;
	log->peeked = log->past_baseline = false;
	find_thinning(log, 0);
	return range->since > log->timeline->first ? replay_advance(replay, range->since - 1) : 0;
}

static bool in_range(struct log *log, const struct event *event)
{
	/* A later baseline repeats the loss that opened its gap. */
	if (event->baseline && log->past_baseline)
		return false;
	log->past_baseline = !event->baseline;
	if (!log->range.from_start && event->time < log->range.since)
		return false;
	return event->time <= log->range.until ||
	       (event->type == EVENT_LOST && event->lost.since < log->range.until);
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
		if (status < 0)
			return status;
		if (!status || (*event)->time > MIN(log->stop, log->thinning_end))
			return next_eviction(log, event);
		if (in_range(log, *event))
			return 1;
	}
}

static int list_boot(struct log *log, enum print_format format)
{
	struct query *query = &log->query;
	const struct identity *identity = replay_identity(query->replay);
	const struct state *state = replay_state(query->replay);
	const struct event *event;
	struct printer *printer;
	int err = printer_open(&printer, stdout, format, &query->filter, identity);

	if (err)
		return err;
	if (!log->range.is_alone)
		printer_name_boot(printer, identity->boot_id, log->range.is_first);
	while (!err && (err = next_in_range(log, &event)) > 0)
		err = printer_put(printer, state, event);
	log->matched |= printer_has_matched(printer);
	return printer_close(printer) ?: err;
}

static int count_boot(struct log *log)
{
	const struct state *state = replay_state(log->query.replay);
	const struct range *range = &log->range;
	const struct event *event;
	int err = 0;

	if (range->is_first)
		err = stats_init(&log->stats, &log->query.filter, range->since, range->total);
	stats_begin_boot(&log->stats, state, range->since, range->offset);
	while (!err && (err = next_in_range(log, &event)) > 0)
		err = stats_put(&log->stats, event);
	return err ?: stats_end_boot(&log->stats);
}

static int print_stats(struct log *log)
{
	struct text text = { .colour = wants_colour(stdout) };
	int err;

	log->matched = log->stats.total.operations;
	if (log->json)
		put_stats_json(&text, &log->stats);
	else
		put_stats(&text, &log->stats, log->verbose);
	err = text_write(&text, stdout);
	free(text.items);
	return err;
}

/* What is known is shown even if the range goes on to a present that is not. */
static int show(struct log *log, enum print_format format)
{
	struct query *query = &log->query;
	bool counted = false;
	int status, err = 0;

	while ((status = query_next_range(query, false, &log->range)) > 0) {
		err = start_boot(log) ?: log->stat ? count_boot(log) : list_boot(log, format);
		if (err)
			return err;
		counted = log->stat;
	}
	if (counted)
		err = print_stats(log);
	if (err || status || log->matched)
		return err ?: status;
	err = query_check_symbols(query);
	note("%s", err ? error_text(err) : "no changes to show");
	return 0;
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
	struct log log = {};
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
		err = show(&log, format);
	stats_free(&log.stats);
	return query_close(&log.query, err);
}

/* clang-format off */
const struct command log_command = {
	.name = "log",
	.summary = "list the recorded changes",
	.help = "usage: textpoke log [OPTION...] [JOURNAL]\n\n"
		"Lists the changes, oldest first, a line an operation.  Losses are always shown.\n"
		"With no times, lists the latest boot; dates may span several.\n\n"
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

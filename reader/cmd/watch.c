// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <unistd.h>

#include "cmd/query.h"
#include "cmd/session.h"
#include "print/printer.h"
#include "record/live.h"
#include "target/running.h"

/* An operation's line is printed once the kernel has been quiet for this long. */
#define QUIET_MS 100

/* But not much later than this, if it never is. */
#define PATIENCE (2 * NSEC_PER_SEC)

enum {
	OPTION_JSON = OPTION_OWN
};

struct watch {
	struct live *live;
	struct printer *printer;
};

static int print_event(const struct event *event, void *context)
{
	struct watch *watch = context;

	return printer_put(watch->printer, live_state(watch->live), event);
}

static int follow(struct watch *watch, int signals)
{
	const struct state *state = live_state(watch->live);
	u64 held_since = 0;
	int count, err = 0;

	do {
		count = live_drain(watch->live, print_event, watch);
		if (count < 0)
			return count;
		if (!held_since)
			held_since = state->time;
		if (!count || state->time - held_since > PATIENCE) {
			held_since = 0;
			err = printer_flush(watch->printer);
		}
		/* What was lost may have included regions and symbols. */
		if (!err && state->in_gap) {
			err = live_snapshot(watch->live, print_event, watch);
			count++;
		}
		if (err)
			return err;
	} while (!live_wait(watch->live, count ? WAKE_IF_FILLING : WAKE_FOR_ANY, signals,
			    count ? QUIET_MS : -1));
	return live_catch_up(watch->live, print_event, watch);
}

static int watch_kernel(const struct recorder_options *options, enum print_format format,
			const struct filter *filter)
{
	struct live_options subscription = { options->buffer_size, options->stacks, NULL, NULL };
	struct target *target = NULL;
	struct watch watch = {};
	int err, signals = session_signals();

	if (signals < 0)
		return signals;
	err = running_open(&target);
	err = err ?: live_open(&watch.live, target, &subscription);
	err = err ?: live_snapshot(watch.live, NULL, NULL);
	err = err ?: printer_open(&watch.printer, stdout, format, filter, &target->identity);
	if (!err) {
		note("watching; end it with Ctrl-C");
		if (target->ops->is_blind(target) > 0)
			note("the taps are disarmed, so changes go unseen; 'textpoke status' says why");
		err = follow(&watch, signals);
	}
	err = printer_close(watch.printer) ?: err;
	live_close(watch.live);
	target_close(target);
	close(signals);
	return err;
}

static int watch(int argc, char **argv)
{
	static const struct option options[] = {
		{ "verbose", no_argument, NULL, 'v' },
		{ "json", no_argument, NULL, OPTION_JSON },
		SESSION_OPTIONS,
		FILTER_OPTIONS,
		OPTIONS_END,
	};
	struct recorder_options subscription = {};
	enum print_format format = PRINT_SUMMARY;
	struct query query = {};
	int option;

	while ((option = next_option(argc, argv, "v", options)) != -1) {
		if (option == OPTION_JSON)
			format = PRINT_JSON;
		else if (option == 'v')
			format = MAX(format, PRINT_SITES);
		else if (!session_option(&subscription, option))
			query_option(&query, option);
	}
	if (optind < argc)
		return query_close(&query, usage_error("unexpected argument '%s'", argv[optind]));
	return query_close(&query, watch_kernel(&subscription, format, &query.filter));
}

const struct command watch_command = {
	.name = "watch",
	.summary = "print changes as they happen",
	.help = "usage: textpoke watch [OPTION...]\n"
		"\n"
		"Prints the kernel's changes to its code as they happen, a line an operation,\n"
		"until SIGINT or SIGTERM.\n"
		"\n"
		"  -v, --verbose         add each site, disassembled\n"
		"      --json            print an object a site\n" SESSION_HELP FILTER_HELP "\n"
		"Examples:\n"
		"  textpoke watch\n"
		"  textpoke watch -v --symbol 'vfs_*' --mechanism kprobe,ftrace\n",
	.run = watch,
};

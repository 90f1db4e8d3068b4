// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cmd/announce.h"
#include "cmd/session.h"
#include "journal/io.h"
#include "journal/journal.h"
#include "model/names.h"
#include "query/when.h"
#include "target/running.h"

#define DEFAULT_SIZE	 (UINT64_C(256) << 20)
#define DEFAULT_INTERVAL (600 * NSEC_PER_SEC)
#define FILTERS_QUIET	 (60 * NSEC_PER_SEC)

enum {
	OPTION_DIR = 256,
	OPTION_SIZE,
	OPTION_AGE,
	OPTION_INTERVAL
};

struct daemon {
	struct recorder_options options;
	struct recorder *recorder;

	/* Of the verdict that is being written. */
	u64 first_found; /* its first new finding's address, or 0 */
	u64 accepted;
	struct task acceptor;

	u64 filters_told_at;
};

static void announce_verdict(struct daemon *daemon, u64 unexplained)
{
	struct place place = { .name = "an unknown region" };

	if (daemon->accepted) {
		announce_accepted(&daemon->acceptor, daemon->accepted);
	} else if (daemon->first_found) {
		state_locate(recorder_state(daemon->recorder), daemon->first_found, &place);
		announce_unexplained(place.name, unexplained);
	}
	daemon->first_found = 0;
	daemon->accepted = 0;
}

static int observe(const struct event *event, void *context)
{
	struct daemon *daemon = context;

	if (event->type == EVENT_LOST) {
		announce_loss(&event->lost);
	} else if (event->type == EVENT_VERIFIED) {
		announce_verdict(daemon, event->verified.unexplained);
	} else if (event->action == TEXTPOKE_ACCEPTED) {
		daemon->acceptor = event->task;
		daemon->accepted++;
	} else if (event->action == TEXTPOKE_FOUND && event->type == EVENT_POKES &&
		   !daemon->first_found) {
		daemon->first_found = event->pokes.items[0].addr;
	}
	return 0;
}

static void note_trouble(int err, void *context)
{
	const struct daemon *daemon = context;

	announce_state(daemon->options.path, err);
}

static void note_warning(int err, void *)
{
	note("%s", error_text(err));
}

static void note_eviction(const struct eviction *eviction, void *context)
{
	struct daemon *daemon = context;
	u64 now = clock_now(CLOCK_BOOTTIME);

	if (eviction->history)
		announce_eviction("history", eviction->history);
	/* Any user can cause these, as often as they like. */
	if (eviction->filters &&
	    (!daemon->filters_told_at || now - daemon->filters_told_at >= FILTERS_QUIET)) {
		announce_eviction("filters", eviction->filters);
		daemon->filters_told_at = now;
	}
}

static int serve(struct daemon *daemon, int signals)
{
	struct target *target;
	struct tally tally;
	int err = running_open(&target);

	if (err)
		return err;
	err = recorder_open(&daemon->recorder, target, &daemon->options);
	if (!err) {
		if (!recorder_trouble(daemon->recorder))
			announce_state(daemon->options.path, 0);
		announce_ready();
		recorder_run(daemon->recorder, signals);
		/* Any trouble has been told, and the next start marks the gap. */
		recorder_close(daemon->recorder, &tally);
	}
	target_close(target);
	return err;
}

static int parse_option(struct daemon *daemon, struct store_limits *limits, int option)
{
	switch (option) {
	case OPTION_DIR:
		daemon->options.path = optarg;
		return 0;
	case OPTION_SIZE:
		return parse_size(optarg, &limits->size);
	case OPTION_AGE:
		return parse_duration(optarg, &limits->age);
	case OPTION_INTERVAL:
		return parse_duration(optarg, &daemon->options.verify_interval);
	default:
		session_option(&daemon->options, option);
		return 0;
	}
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "dir", required_argument, NULL, OPTION_DIR },
		{ "max-size", required_argument, NULL, OPTION_SIZE },
		{ "max-age", required_argument, NULL, OPTION_AGE },
		{ "verify-interval", required_argument, NULL, OPTION_INTERVAL },
		SESSION_OPTIONS,
		OPTIONS_END,
	};
	struct store_limits limits = { .size = DEFAULT_SIZE };
	struct daemon daemon = {
		.options = {
			.path = JOURNAL_DEFAULT_DIR,
			.limits = &limits,
			.verify_interval = DEFAULT_INTERVAL,
			.observer = { observe, note_trouble, note_warning, note_eviction, &daemon },
		},
	};
	int option, signals, err;

	while ((option = next_option(argc, argv, "", options)) != -1) {
		err = parse_option(&daemon, &limits, option);
		if (err)
			return usage_error("%s", error_text(err));
	}
	if (optind < argc)
		return usage_error("unexpected argument '%s'", argv[optind]);

	/* Our buffers are large and mostly untouched, and huge pages would fill them in. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	/* Whoever reads our messages may go away. */
	signal(SIGPIPE, SIG_IGN);
	signals = session_signals();
	if (signals < 0)
		return report_failure(signals);
	err = serve(&daemon, signals);
	close(signals);
	return err ? report_failure(err) : EXIT_SUCCESS;
}

const struct command daemon_command = {
	.name = "daemon",
	.summary = "keep recording, within a limit on space",
	.help = "usage: textpoke daemon [OPTION...]\n"
		"\n"
		"The flight recorder: keeps the history of each boot in a directory, drops the\n"
		"oldest to stay within its limits, and verifies at intervals and when it ends.\n"
		"It stays in the foreground, and only a signal ends it: a full disk or a removed\n"
		"history becomes a marked gap.\n"
		"\n"
		"      --dir DIR         where to (default: " JOURNAL_DEFAULT_DIR ")\n"
		"      --max-size SIZE   of the whole directory (default: 256M)\n"
		"      --max-age TIME    drop what is older, such as 30d (default: no limit)\n"
		"      --verify-interval TIME\n"
		"                        between verifications, or 0 for only those that\n"
		"                        'textpoke verify' asks for (default: 10m)\n" SESSION_HELP
		"\n"
		"Examples:\n"
		"  textpoke daemon\n"
		"  textpoke daemon --dir /srv/textpoke --max-size 1G --max-age 90d\n",
	.run = run,
};

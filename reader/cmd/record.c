// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "cmd/session.h"
#include "journal/journal.h"

static int record(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		SESSION_OPTIONS,
		OPTIONS_END,
	};
	struct recorder_options recording = { .path = JOURNAL_DEFAULT_FILE };
	char target[PATH_MAX];
	struct tally tally;
	int option, status, err;

	while ((option = next_option(argc, argv, "+o:", options)) != -1)
		if (!session_option(&recording, option))
			recording.path = optarg;

	err = follow_link(&recording.path, target) ?:
		      session_run(&recording, argv + optind, -1, &tally, &status);
	if (err)
		return report_failure(err);
	session_report(&tally, recording.path);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "record changes in a journal",
	.help = "usage: textpoke record [-o JOURNAL] [OPTION...] [-- COMMAND...]\n"
		"\n"
		"Records the kernel's code, and every change to it, while COMMAND runs or until\n"
		"SIGINT or SIGTERM.  The exit status is COMMAND's.\n"
		"\n"
		"  -o, --output JOURNAL  where to (default: " JOURNAL_DEFAULT_FILE
		"); an existing\n"
		"                        one is kept as JOURNAL.old\n" SESSION_HELP "\n"
		"Examples:\n"
		"  textpoke record -- sysctl kernel.sched_schedstats=1\n"
		"  textpoke record --stack -o modprobe.journal -- modprobe xfs\n",
	.run = record,
};

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "cmd/cmd.h"
#include "cmd/metrics.h"
#include "cmd/report.h"
#include "print/text.h"

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "dir", required_argument, NULL, 'd' },
		{ "json", no_argument, NULL, 'J' },
		{ "prometheus", no_argument, NULL, 'P' },
		{ "verbose", no_argument, NULL, 'v' },
		OPTIONS_END,
	};
	bool json = false, metrics = false, verbose = false;
	const char *dir = JOURNAL_DEFAULT_DIR;
	struct text text = {};
	struct health health;
	int option, status, err;

	while ((option = next_option(argc, argv, "d:v", options)) != -1) {
		if (option == 'd')
			dir = optarg;
		json |= option == 'J';
		metrics |= option == 'P';
		verbose |= option == 'v';
	}
	if (optind < argc)
		dir = argv[optind++];
	if (optind < argc)
		return usage_error("unexpected argument '%s'", argv[optind]);
	if (json && metrics)
		return usage_error("give --json or --prometheus, not both");

	health_gather(&health, dir, !metrics);
	if (metrics) {
		put_metrics(&text, &health);
	} else if (json) {
		json_report(&text, &health);
	} else {
		text.colour = wants_colour(stdout);
		put_report(&text, &health, verbose);
	}
	status = metrics ? EXIT_SUCCESS : health_exit_status(&health);
	err = text_write(&text, stdout);
	free(text.items);
	health_free(&health);
	return err ? report_failure(err) : status;
}

const struct command status_command = {
	.name = "status",
	.summary = "show whether textpoke works here and, if not, what mends it",
	.help = "usage: textpoke status [OPTION...] [DIR]\n"
		"\n"
		"Shows the module's counters and losses, and the daemon's history: what it\n"
		"covers, how far behind it is and how long it will last.  Loads the module if it\n"
		"is installed.  Exits with 1 if the daemon has found an unexplained change.\n"
		"Where textpoke cannot work, or its service is enabled and not recording, names\n"
		"the cause and the mend, and exits with 2.\n"
		"\n"
		"Options:\n"
		"  -v, --verbose      list each tap: a kernel function that the module watches\n"
		"  -d, --dir DIR      the daemon's directory, by default " JOURNAL_DEFAULT_DIR "\n"
		"      --json         print one object\n"
		"      --prometheus   print metrics, load nothing, and exit with 0\n"
		"\n"
		"Examples:\n"
		"  textpoke status -v\n"
		"  textpoke status --prometheus >textpoke.new && mv textpoke.new textpoke.prom\n",
	.run = run,
};

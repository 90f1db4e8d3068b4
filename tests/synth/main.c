// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "cmd/cmd.h"
#include "synth/synth.h"

static const struct command synth_command = {
	.name = "synth",
	.help = "usage: synth [OPTION...] PATH\n\n"
		"Writes a made-up history, from 100 s after a boot at 2026-01-01 00:00 UTC.\n\n"
		"  --sites N        at least this many (default: 2000)\n"
		"  --workload NAME  mixed (the default), tracer, keys (one site each) or flip\n"
		"  --large          16 MB of code and 150,000 symbols, not 64 KB and 600\n"
		"  --pause NS       mean time between operations\n"
		"  --seed N         which also makes the boot id\n"
		"  --arm64          not x86-64\n"
		"  --gap            lose a second halfway\n"
		"  --cap SIZE       write a daemon's directory; a new seed adds a boot to it\n",
};

static const struct option long_options[] = {
	{ "sites", required_argument, NULL, 'n' },
	{ "workload", required_argument, NULL, 'w' },
	{ "large", no_argument, NULL, 'l' },
	{ "pause", required_argument, NULL, 'p' },
	{ "seed", required_argument, NULL, 's' },
	{ "arm64", no_argument, NULL, 'a' },
	{ "gap", no_argument, NULL, 'g' },
	{ "cap", required_argument, NULL, 'c' },
	OPTIONS_END,
};

static enum synth_workload parse_workload(const char *name)
{
	static const char *const names[] = { "mixed", "tracer", "keys", "flip" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return i;
	exit(usage_error("unknown workload '%s'", name));
}

int main(int argc, char **argv)
{
	struct synth_options options = { .seed = 1, .sites = 2000 };
	struct store_limits limits = {};
	int option, err = 0;

	current_command = &synth_command;
	while ((option = next_option(argc, argv, "", long_options)) != -1) {
		if (option == 'n')
			options.sites = strtoull(optarg, NULL, 0);
		else if (option == 'w')
			options.workload = parse_workload(optarg);
		else if (option == 'l')
			options.functions = SYNTH_LARGE;
		else if (option == 'p')
			options.pause = strtoull(optarg, NULL, 0);
		else if (option == 's')
			options.seed = strtoull(optarg, NULL, 0);
		else if (option == 'a')
			options.arm64 = true;
		else if (option == 'g')
			options.gap = true;
		else
			err = parse_size(optarg, &limits.size);
		if (err)
			return report_failure(err);
	}
	if (optind != argc - 1)
		return usage_error("name one file or directory");
	err = synth_write(&options, argv[optind], limits.size ? &limits : NULL);
	if (err)
		return report_failure(err);
	return EXIT_SUCCESS;
}

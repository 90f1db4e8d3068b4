// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "cmd/cmd.h"
#include "forge/forge.h"
#include "synth/synth.h"

static const struct command forge_command = {
	.name = "forge",
	.help = "usage: forge [OPTION...] PATH FIRST LAST\n\n"
		"Writes a made-up perf recording of synth's kernel, between two times in seconds.\n\n"
		"  --samples N   (default: 3000)\n"
		"  --padding N   bytes more in each\n"
		"  --pipe        in the form of a pipe\n"
		"  --compressed\n"
		"  --assorted    with two events, AUX data, a module, symbols and a poke\n"
		"  --untimed\n"
		"  --coresight\n",
};

static const struct option long_options[] = {
	{ "samples", required_argument, NULL, 'n' }, { "padding", required_argument, NULL, 's' },
	{ "pipe", no_argument, NULL, 'p' },	     { "compressed", no_argument, NULL, 'z' },
	{ "assorted", no_argument, NULL, 'a' },	     { "untimed", no_argument, NULL, 'u' },
	{ "coresight", no_argument, NULL, 'c' },     OPTIONS_END,
};

static void add_assorted(struct forge *forge, u64 time)
{
	struct region program = { SYNTH_MODULES + 0x1000, 64, REGION_BPF_PROG, 1, "bpf_prog_1" };
	const u8 *bytes = (const u8 *)"some code";

	forge_module(forge, SYNTH_MODULES, 0x2000, "module");
	forge_ksymbol(forge, 0, &program, false);
	forge_poke(forge, time, &(struct poke){ SYNTH_TEXT, 5, bytes, bytes });
	forge_round(forge);
	forge_aux(forge, 16);
	forge_ksymbol(forge, time, &program, true);
	forge_ksymbol(forge, time + 1, &program, false);
}

int main(int argc, char **argv)
{
	struct forge_options options = { 0 };
	u64 samples = 3000, first, last;
	struct forge *forge;
	int option;

	current_command = &forge_command;
	synth_identity(&(struct synth_options){ 0 }, &options.identity);
	while ((option = next_option(argc, argv, "", long_options)) != -1) {
		if (option == 'n')
			samples = strtoull(optarg, NULL, 0);
		if (option == 's')
			options.sample_size = strtoul(optarg, NULL, 0);
		if (option == 'z')
			options.compressed = 81;
		if (option == 'c')
			options.aux_type = 3;
		options.two_events |= option == 'a';
		options.pipe |= option == 'p';
		options.untimed |= option == 'u';
	}
	if (argc - optind != 3)
		return usage_error("expected a path and two times");
	first = (u64)(strtod(argv[optind + 1], NULL) * 1e9);
	last = (u64)(strtod(argv[optind + 2], NULL) * 1e9);
	forge = forge_open(argv[optind], &options, 1 << 24);
	if (options.two_events)
		add_assorted(forge, first + (last - first) / 2);
	forge_samples(forge, first, last, samples);
	forge_close(forge);
	return EXIT_SUCCESS;
}

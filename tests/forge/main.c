// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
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
		"  --coresight\n"
		"  --host NAME\n"
		"  --event NAME  what to call the event\n"
		"  --injected    with the events after the data\n"
		"  --off-cpu     with a last sample stamped as that option does\n"
		"  --module ADDR:SIZE:NAME\n"
		"  --hit ADDR:TIME  a sample there and then\n",
};

static const struct option long_options[] = {
	{ "samples", required_argument, NULL, 'n' }, { "padding", required_argument, NULL, 's' },
	{ "pipe", no_argument, NULL, 'p' },	     { "compressed", no_argument, NULL, 'z' },
	{ "assorted", no_argument, NULL, 'a' },	     { "untimed", no_argument, NULL, 'u' },
	{ "coresight", no_argument, NULL, 'c' },     { "host", required_argument, NULL, 'H' },
	{ "event", required_argument, NULL, 'e' },   { "injected", no_argument, NULL, 'i' },
	{ "off-cpu", no_argument, NULL, 'o' },	     { "module", required_argument, NULL, 'm' },
	{ "hit", required_argument, NULL, 't' },     OPTIONS_END,
};

static u64 parse_seconds(const char *text)
{
	return (u64)(strtod(text, NULL) * 1e9);
}

/* Goes through the options again, for the records that they ask for. */
static void add_records(struct forge *forge, int argc, char **argv, int wanted)
{
	int option;

	optind = 0;
	while ((option = next_option(argc, argv, "", long_options)) != -1) {
		char *rest;
		u64 addr, size;

		if (option != wanted)
			continue;
		if (option == 'o') {
			forge_sample(forge, UINT64_MAX << 32, SYNTH_TEXT);
			continue;
		}
		addr = strtoull(optarg, &rest, 0);
		if (option == 't') {
			forge_sample(forge, parse_seconds(rest + 1), addr);
			continue;
		}
		size = strtoull(rest + 1, &rest, 0);
		forge_module(forge, addr, size, rest + 1);
	}
}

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
	struct forge_options options = {};
	u64 samples = 3000, first, last;
	struct forge *forge;
	int option;

	current_command = &forge_command;
	synth_identity(&(struct synth_options){}, &options.identity);
	while ((option = next_option(argc, argv, "", long_options)) != -1) {
		if (option == 'n')
			samples = strtoull(optarg, NULL, 0);
		if (option == 's')
			options.sample_size = strtoul(optarg, NULL, 0);
		if (option == 'z')
			options.compressed = 81;
		if (option == 'c')
			options.aux_type = 3;
		if (option == 'H')
			snprintf(options.identity.hostname, sizeof(options.identity.hostname), "%s",
				 optarg);
		if (option == 'e')
			options.name = optarg;
		options.attrs_last |= option == 'i';
		options.two_events |= option == 'a';
		options.pipe |= option == 'p';
		options.untimed |= option == 'u';
	}
	if (argc - optind != 3)
		return usage_error("expected a path and two times");
	first = parse_seconds(argv[optind + 1]);
	last = parse_seconds(argv[optind + 2]);
	forge = forge_open(argv[optind], &options, 1 << 24);
	add_records(forge, argc, argv, 'm');
	if (options.two_events)
		add_assorted(forge, first + (last - first) / 2);
	add_records(forge, argc, argv, 't');
	forge_samples(forge, first, last, samples);
	add_records(forge, argc, argv, 'o');
	forge_close(forge);
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: perf script --itrace=b -F cpu,ip,sym,addr | compare LOG NAMES
 *
 * Succeeds, and prints how many there are on each CPU, if perf's branches are
 * those in the plugin's log, all of them and in order.  Lists in NAMES what perf
 * calls the out-of-line code that they come from.
 */
#include <inttypes.h>

#include "tools/tool.h"
#include "trace.h"

#define MODULE_AREA 0xffffffffc0000000 /* with KASLR */

static bool next_branch(FILE *log, unsigned int cpu, struct step *step)
{
	while (fread_unlocked(step, sizeof(*step), 1, log))
		if (step->cpu == cpu && step->kind != STEP_NOT_TAKEN && step->kind < STEP_CLOCK)
			return true;
	return false;
}

int main(int argc, char **argv)
{
	size_t counts[CPUS] = {};
	FILE *logs[CPUS], *names;
	struct step step;
	char line[1024];

	if (argc != 3)
		errx(2, "usage: compare LOG NAMES");
	names = must_have(fopen(argv[2], "w"));
	for (int cpu = 0; cpu < CPUS; cpu++)
		logs[cpu] = must_have(fopen(argv[1], "r"));
	/* "[001]  ffffffff81000010 name => ffffffff81000020 name" */
	while (fgets(line, sizeof(line), stdin)) {
		char *rest;
		unsigned long cpu = strtoul(line + 1, &rest, 10);
		uint64_t from = strtoull(rest + 1, &rest, 16);
		const char *arrow = strstr(rest, "=>");
		uint64_t to = arrow ? strtoull(arrow + 2, NULL, 16) : 0;

		if (!arrow || cpu >= CPUS || !next_branch(logs[cpu], cpu, &step))
			errx(1, "perf has more: %s", line);
		if (step.from != from || step.to != to)
			errx(1, "branch %zu is %" PRIx64 " => %" PRIx64 ", and perf has %s",
			     counts[cpu], step.from, step.to, line);
		if (from >= MODULE_AREA)
			fprintf(names, "%.*s\n", (int)(arrow - rest - 1), rest + 1);
		counts[cpu]++;
	}
	for (int cpu = 0; cpu < CPUS; cpu++) {
		if (next_branch(logs[cpu], cpu, &step))
			errx(1, "perf stops after %zu branches on CPU %d", counts[cpu], cpu);
		printf("%zu%c", counts[cpu], cpu + 1 < CPUS ? ' ' : '\n');
		fclose(logs[cpu]);
	}
	return must(fclose(names));
}

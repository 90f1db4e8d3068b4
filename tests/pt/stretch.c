// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: stretch LOG >PART
 *
 * Copies the plugin's readings of the clock, and each visit to the kernel that
 * lies wholly between its two marks.
 */
#include "tools/tool.h"
#include "trace.h"

int main(int argc, char **argv)
{
	size_t first[CPUS] = {}, last[CPUS] = {}, marks = 0;
	struct step step;
	FILE *log;

	if (argc != 2)
		errx(2, "usage: stretch LOG >PART");
	log = must_have(fopen(argv[1], "r"));
	for (size_t i = 1; fread_unlocked(&step, sizeof(step), 1, log); i++) {
		marks += step.kind == STEP_MARK;
		if (marks == 1 && step.kind == STEP_ENTER && !first[step.cpu])
			first[step.cpu] = i;
		if (marks == 1 && step.kind == STEP_LEAVE && first[step.cpu])
			last[step.cpu] = i;
	}
	if (marks != 2)
		errx(2, "the log has %zu marks", marks);
	must(fseek(log, 0, SEEK_SET));
	for (size_t i = 1; fread_unlocked(&step, sizeof(step), 1, log); i++)
		if (step.kind == STEP_CLOCK || (i >= first[step.cpu] && i <= last[step.cpu]))
			fwrite_unlocked(&step, sizeof(step), 1, stdout);
	fclose(log);
	return must(fclose(stdout));
}

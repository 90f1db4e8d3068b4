/* SPDX-License-Identifier: GPL-2.0-only */
/* What "merge" does for "perf" too. */
#ifndef CMD_MERGE_H
#define CMD_MERGE_H

#include "perfdata/merge.h"

/* A journal, or one boot of a directory, ready to be merged once. */
struct merge_source {
	const char *path;
	struct journal *journal;
	struct timeline timeline;
};

/* Close @source whatever happens. */
int merge_source_open(struct merge_source *source, const char *path, const char *boot);
void merge_source_close(struct merge_source *source);

/*
 * Merges, and says what was added.  @output is a path, "-" for the standard
 * output, or NULL to replace the recording itself.
 */
int merge_into(struct merge *merge, struct merge_source *source, const char *output);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What "merge" and "perf" share: merging one recording, and putting the result in place. */
#ifndef CMD_MERGING_H
#define CMD_MERGING_H

#include "export/perfdata/merge.h"

/* A journal, or one boot of a directory, ready to be merged once. */
struct merge_source {
	const char *path;
	struct replay *replay;
	struct timeline timeline;
};

/* @merge has its recording and its instant.  Close @source whatever happens. */
int merge_source_open(struct merge_source *source, const struct merge *merge, const char *path,
		      const char *boot);
void merge_source_close(struct merge_source *source);

/*
 * Merges, and says what was added.  @output is a path, "-" for the standard
 * output, or NULL to replace the recording itself.
 */
int merge_into(struct merge *merge, struct merge_source *source, const char *output);

#endif

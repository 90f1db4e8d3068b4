/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Works out what a journal adds to a perf recording.
 *
 *	recording_open()   one pass over the recording: its times, rounds and maps
 *	merge_check()      is this the right journal?
 *	merge_plan()       one replay of the journal, which gives the additions
 *	output_draft()     the recording, copied with them spliced in
 */
#ifndef EXPORT_PERFDATA_MERGE_H
#define EXPORT_PERFDATA_MERGE_H

#include "export/perfdata/output.h"

struct merge {
	/* If NULL, merge_plan() makes a blank one.  Either way merge_free() closes it. */
	struct recording *recording;

	/* On the journal's clock, or 0: the span to take, if not the recording's; and one instant.
	 */
	u64 since, until, at;

	/* perf's build-id cache, or NULL to put nothing there; and the journal, to read it again.
	 */
	const char *cache, *journal;

	struct changes changes;
	struct additions additions;
	size_t objects;	 /* how many files perf was given */
	int cache_error; /* why it was given none */
	u64 longest;	 /* with FROZEN_STEADY: on the journal's clock, a time in longest_stretch */
	struct stretch longest_stretch;
};

/* What the replay must follow, once the recording and the instant are set. */
unsigned int merge_state(const struct merge *merge);

/* Fails, naming the cause, unless the journal is of that boot and ran all that time. */
int merge_check(const struct recording *recording, const struct identity *identity,
		const struct timeline *timeline);

/* When the recording ended if it is of that boot, since 1970; and whether the file's date agrees.
 */
u64 merge_wall_time(const struct recording *recording, const struct timeline *timeline);
bool merge_is_dated(const struct recording *recording, const struct timeline *timeline);

/* @replay is a new one, opened with merge_state(). */
int merge_plan(struct merge *merge, struct replay *replay, const struct timeline *timeline);
void merge_free(struct merge *merge);

#endif

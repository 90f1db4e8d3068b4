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

	/* The span to take from the journal, on its own clock; if 0, the recording's. */
	u64 since, until;

	struct changes changes;
	struct additions additions;
	bool is_withheld; /* code changed during a timeless trace, so there are no additions */
};

/* Fails, naming the cause, unless the journal is of that boot and ran all that time. */
int merge_check(const struct recording *recording, const struct identity *identity,
		const struct timeline *timeline);

/* When the recording ended if it is of that boot, since 1970; and whether the file's date agrees. */
u64 merge_wall_time(const struct recording *recording, const struct timeline *timeline);
bool merge_is_dated(const struct recording *recording, const struct timeline *timeline);

/* Returned for a CoreSight recording during which code changed; see changes.stretches. */
#define MERGE_STRETCHES 1

/* @replay is a new one, opened with MERGE_STATE. */
int merge_plan(struct merge *merge, struct replay *replay, const struct timeline *timeline);
void merge_free(struct merge *merge);

#endif

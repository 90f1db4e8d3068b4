// SPDX-License-Identifier: GPL-2.0-only
#include "export/perfdata/blank.h"
#include "export/perfdata/merge.h"
#include "export/perfdata/plan.h"
#include "model/text.h"

static int check_gaps(const struct recording *recording, const struct clock *clock)
{
	vector_for_each(gap, &clock->timeline->gaps) {
		u64 since = clock_convert(clock, gap->since);
		u64 until = clock_convert(clock, MIN(gap->until, clock->timeline->last));

		if (gap->reason == LOST_NOT_RUNNING && since <= recording->first &&
		    until >= recording->last)
			return fail(ERANGE,
				    "the journal does not cover the time of %s, from %s to %s: "
				    "the daemon was not running from %s to %s",
				    recording->name, as_seconds(recording->first),
				    as_seconds(recording->last), as_seconds(since),
				    as_seconds(until));
	}
	return 0;
}

int merge_check(const struct recording *recording, const struct identity *identity,
		const struct timeline *timeline)
{
	struct clock clock;
	int err = recording_match(recording, identity) ?: clock_init(&clock, timeline, recording);
	u64 first, last;

	if (err)
		return err;
	if (!recording->first)
		return fail(ENODATA, "%s has no record with a timestamp, so its time is unknown",
			    recording->name);
	first = clock_convert(&clock, timeline->first);
	last = clock_convert(&clock, timeline->last);
	if (first > recording->first || last < recording->last)
		return fail(ERANGE,
			    "the journal does not cover the time of %s: it runs from %s to %s, "
			    "and the recording from %s to %s; "
			    "start textpoke before perf, and stop it after",
			    recording->name, as_seconds(first), as_seconds(last),
			    as_seconds(recording->first), as_seconds(recording->last));
	return check_gaps(recording, &clock);
}

static int gather(struct merge *merge, struct replay *replay, const struct timeline *timeline)
{
	const struct recording *recording = merge->recording;
	struct clock clock;
	int err = clock_init(&clock, timeline, recording);

	if (err)
		return err;
	if (recording && !merge->until)
		return changes_gather(&merge->changes, replay, &clock, recording->first,
				      recording->last);
	return changes_gather(&merge->changes, replay, &clock, clock_convert(&clock, merge->since),
			      clock_convert(&clock, merge->until));
}

int merge_plan(struct merge *merge, struct replay *replay, const struct timeline *timeline)
{
	int err;

	/* The first merge had a journal that covered all of it, and so left nothing to add. */
	if (merge->recording && merge->recording->is_merged)
		return additions_init(&merge->additions, merge->recording);
	err = gather(merge, replay, timeline);
	if (!err && !merge->recording)
		err = blank_recording(&merge->recording, &merge->changes);
	if (err)
		return err;

	/* No one state of the code is right for all of the trace, and perf can be given only one.
	 */
	if (decodes_after_pokes(merge->recording) && merge->changes.stretches.count > 1) {
		if (!merge->recording->is_timeless)
			return MERGE_STRETCHES;
		merge->is_withheld = true;
		return additions_init(&merge->additions, merge->recording);
	}
	return additions_init(&merge->additions, merge->recording) ?:
		       add_changes(&merge->additions, &merge->changes);
}

void merge_free(struct merge *merge)
{
	additions_free(&merge->additions);
	changes_free(&merge->changes);
	recording_close(merge->recording);
	merge->recording = NULL;
}

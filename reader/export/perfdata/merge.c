// SPDX-License-Identifier: GPL-2.0-only
#include "export/perfdata/blank.h"
#include "export/perfdata/merge.h"
#include "export/perfdata/plan.h"
#include "model/text.h"

/* How long perf may take, after its last record, to finish the file. */
#define FINISH_TIME (60 * NSEC_PER_SEC)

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

u64 merge_wall_time(const struct recording *recording, const struct timeline *timeline)
{
	struct clock clock;

	if (clock_init(&clock, timeline, recording))
		return 0;
	return timeline_to_realtime(timeline, clock_revert(&clock, recording->last));
}

bool merge_is_dated(const struct recording *recording, const struct timeline *timeline)
{
	u64 end = merge_wall_time(recording, timeline);

	return recording->modified + NSEC_PER_SEC >= end && recording->modified <= end + FINISH_TIME;
}

static bool has_module_at(const struct changes *changes, u64 addr)
{
	vector_for_each(life, &changes->lives)
		if (is_module(&life->region) && addr - life->region.addr < life->region.size)
			return true;
	return false;
}

/*
 * Another host name means that this machine was renamed, or that another has the
 * same kernel at the same address.  Its modules would hardly be in the same
 * places too.  A few may differ anyway: they have no code, or went just then.
 */
static int check_modules(const struct recording *recording, const struct changes *changes)
{
	size_t found = 0;

	if (!recording_is_renamed(recording, &changes->identity))
		return 0;
	vector_for_each(module, &recording->modules)
		found += has_module_at(changes, module->addr);
	if (found * 4 >= recording->modules.count * 3)
		return 0;
	return fail(EXDEV,
		    "the journal is from another machine: its host name is %s, that of %s is %s, "
		    "and their modules lie in other places",
		    changes->identity.hostname, recording->name, recording->origin.hostname);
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
	else if (!err)
		err = check_modules(merge->recording, &merge->changes);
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

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "export/perfdata/blank.h"
#include "export/perfdata/freeze.h"
#include "export/perfdata/merge.h"
#include "export/perfdata/objects.h"
#include "export/perfdata/plan.h"
#include "export/perfdata/unnamed.h"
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

	return recording->modified + NSEC_PER_SEC >= end &&
	       recording->modified <= end + FINISH_TIME;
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

/* perf has the kernel image as a rule, and it is large. */
unsigned int merge_state(const struct merge *merge)
{
	bool needs_all = merge->at || (merge->recording && lacks_code(merge->recording));

	return STATE_MEMORY | STATE_SYMBOLS | (needs_all ? 0 : STATE_NO_VMLINUX);
}

static int gather(struct merge *merge, struct replay *replay, const struct clock *clock)
{
	u64 first = clock_convert(clock, merge->since), last = clock_convert(clock, merge->until);
	int err;

	if (merge->recording && !merge->until) {
		first = merge->recording->first;
		last = merge->recording->last;
	}
	if (merge->at) {
		first = MIN(first, clock_convert(clock, merge->at));
		last = MAX(last, clock_convert(clock, merge->at));
	}
	err = changes_gather(&merge->changes, replay, clock, first, last);
	if (err)
		return err;
	if (!merge->recording)
		return blank_recording(&merge->recording, &merge->changes);
	return check_modules(merge->recording, &merge->changes);
}

static void find_longest(struct merge *merge, const struct clock *clock)
{
	struct stretch *best = &merge->longest_stretch;

	*best = (struct stretch){ merge->changes.first, merge->changes.first };
	vector_for_each(stretch, &merge->changes.stretches)
		if (stretch->last > stretch->first &&
		    stretch->last - stretch->first > best->last - best->first)
			*best = *stretch;
	merge->longest = clock_revert(clock, best->first + (best->last - best->first) / 2);
}

static int freeze(struct merge *merge, const struct clock *clock)
{
	if (merge->at)
		return freeze_at(&merge->changes, clock_convert(clock, merge->at));
	if (!decodes_after_pokes(merge->recording) || merge->changes.stretches.count == 1)
		return 0;
	find_longest(merge, clock);
	return freeze_steady(&merge->changes, merge->recording);
}

static void forget_object(struct object *object)
{
	free(object->name);
	*object = (struct object){};
}

/* perf names samples without objects too, so a cache that cannot be written fails nothing. */
static int make_objects(struct merge *merge, const struct clock *clock)
{
	struct objects objects = { .cache = merge->cache, .clock = clock };
	struct changes *changes = &merge->changes;
	const char *boot_id = changes->identity.boot_id;
	int wanted;

	if (!merge->cache || merge->recording->is_merged || !objects_suit(merge->recording))
		return 0;
	wanted = objects_find_samples(changes, merge->recording);
	if (wanted < 0 || (!wanted && !merge->at))
		return wanted;
	objects.at = merge->at ? clock_convert(clock, merge->at) : 0;
	merge->cache_error =
		replay_open(&objects.replay, merge->journal, *boot_id ? boot_id : NULL, OBJECTS_STATE) ?:
			objects_write(&objects, changes, merge->recording);
	replay_close(objects.replay);
	if (!merge->cache_error) {
		merge->objects = objects.count;
		return 0;
	}
	changes->has_objects = false;
	forget_object(&changes->kernel);
	vector_for_each(life, &changes->lives)
		forget_object(&life->object);
	return 0;
}

int merge_plan(struct merge *merge, struct replay *replay, const struct timeline *timeline)
{
	const struct recording *recording = merge->recording;
	struct clock clock;
	int err;

	/* The first merge had a journal that covered all of it, and so left nothing to add. */
	if (recording && recording->is_merged && !merge->at)
		return additions_init(&merge->additions, recording);
	if (recording && recording->has_objects)
		return fail(
			ENOTSUP,
			"an earlier merge gave %s files for its code, which cannot be replaced; "
			"merge what perf wrote, or record with -N",
			recording->name);
	err = clock_init(&clock, timeline, recording) ?: gather(merge, replay, &clock);
	if (err)
		return err;
	err = find_unnamed(&merge->changes, merge->recording) ?: freeze(merge, &clock);
	if (err)
		return err;
	err = make_objects(merge, &clock) ?: additions_init(&merge->additions, merge->recording);
	if (err)
		return err;
	return add_changes(&merge->additions, &merge->changes);
}

void merge_free(struct merge *merge)
{
	additions_free(&merge->additions);
	changes_free(&merge->changes);
	recording_close(merge->recording);
	merge->recording = NULL;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "journal/format.h"
#include "journal/journal.h"
#include "journal/timeline.h"

static struct gap *open_gap(const struct timeline *timeline)
{
	struct gap *last;

	if (!timeline->gaps.count)
		return NULL;
	last = &timeline->gaps.items[timeline->gaps.count - 1];
	return last->until == UINT64_MAX ? last : NULL;
}

static int take_thinned(struct timeline *timeline, bool thinned, u64 time)
{
	size_t count = timeline->thinnings.count;
	struct thinning *last = count ? &timeline->thinnings.items[count - 1] : NULL;

	if (last && last->until >= time)
		last->until = thinned ? UINT64_MAX : time;
	else if (thinned)
		return vector_push(&timeline->thinnings, (struct thinning){ time, UINT64_MAX });
	return 0;
}

/* A baseline is whole, unless it goes on to say otherwise. */
static void take_baseline(struct timeline *timeline, u64 time)
{
	take_thinned(timeline, false, time);
	vector_for_each(gap, &timeline->gaps)
		gap->mended = MIN(gap->mended, time);
}

static int take_loss(struct timeline *timeline, const struct event *event)
{
	const struct textpoke_lost *lost = &event->lost;
	struct gap *gap = open_gap(timeline);

	if (gap) {
		gap->since = MIN(gap->since, lost->since);
		gap->count += event->baseline ? 0 : lost->count;
	} else if (vector_push(&timeline->gaps, (struct gap){ lost->since, UINT64_MAX, lost->count,
							      lost->reason, 0 })) {
		return fail_memory();
	}
	if (lost->reason == LOST_DAMAGED && !event->baseline)
		open_gap(timeline)->mended = UINT64_MAX;
	return 0;
}

static int take(struct timeline *timeline, const struct event *event)
{
	struct gap *gap = open_gap(timeline);

	timeline->last = MAX(timeline->last, event->time);
	if (event->type == EVENT_THINNED)
		return take_thinned(timeline, event->thinned, event->time);
	if (event->type == EVENT_CLOCK && event->baseline)
		take_baseline(timeline, event->time);
	if (event->type == EVENT_CLOCK)
		return vector_push(&timeline->clocks, event->clocks);
	if (event->type == EVENT_VERIFIED) {
		timeline->verified.time = event->time - event->verified.age;
		timeline->verified.unexplained = event->verified.unexplained;
	}
	if (event->type == EVENT_RESYNCED && gap)
		gap->until = timeline->last;
	return event->type == EVENT_LOST ? take_loss(timeline, event) : 0;
}

int timeline_read(struct timeline *timeline, const char *path, const char *boot)
{
	static const struct journal_needs needs = { HOLDS_TIMELINE, HOLDS_TIMELINE, UINT64_MAX };
	struct journal *journal;
	struct source *source;
	struct event event;
	int status = journal_open(&journal, path, boot);

	*timeline = (struct timeline){};
	if (status)
		return status;
	journal_set_needs(journal, &needs);
	source = journal_source(journal);
	for (bool first = true; !status && (status = source->next(source, &event)) > 0;) {
		if (first)
			timeline->first = event.time;
		first = false;
		status = take(timeline, &event);
	}
	journal_close(journal);
	if (status)
		timeline_free(timeline);
	return status;
}

void timeline_free(struct timeline *timeline)
{
	free(timeline->gaps.items);
	free(timeline->thinnings.items);
	free(timeline->clocks.items);
	*timeline = (struct timeline){};
}

const struct gap *timeline_gap(const struct timeline *timeline, u64 time)
{
	vector_for_each(gap, &timeline->gaps)
		if (gap->since < time && (time < gap->until || gap->until == UINT64_MAX))
			return gap;
	return NULL;
}

const struct gap *timeline_doubt(const struct timeline *timeline, u64 time)
{
	vector_for_each(gap, &timeline->gaps)
		if (gap->since < time && (time < gap_end(gap) || gap_end(gap) == UINT64_MAX))
			return gap;
	return NULL;
}

const struct textpoke_clocks *timeline_clocks(const struct timeline *timeline, u64 time)
{
	static const struct textpoke_clocks none;
	const struct textpoke_clocks *all = timeline->clocks.items;
	size_t passed = count_leading(i, timeline->clocks.count, all[i].perf <= time);

	return timeline->clocks.count ? &all[MAX(passed, 1) - 1] : &none;
}

u64 timeline_to_realtime(const struct timeline *timeline, u64 time)
{
	const struct textpoke_clocks *clocks = timeline_clocks(timeline, time);

	return clocks->realtime + (time - clocks->perf);
}

static u64 from_clock(const struct timeline *timeline, size_t field, u64 value)
{
	u64 end = UINT64_MAX;

	for (size_t i = timeline->clocks.count; i--;) {
		const struct textpoke_clocks *clocks = &timeline->clocks.items[i];
		u64 then = load64((const u8 *)clocks + field);

		if (value >= then)
			return MIN(clocks->perf + (value - then), end);
		if (!i)
			return clocks->perf - MIN(then - value, clocks->perf);
		end = clocks->perf;
	}
	return value;
}

u64 timeline_from_realtime(const struct timeline *timeline, u64 realtime)
{
	return from_clock(timeline, offsetof(struct textpoke_clocks, realtime), realtime);
}

u64 timeline_first_from_realtime(const struct timeline *timeline, u64 realtime)
{
	const struct textpoke_clocks *all = timeline->clocks.items;

	for (size_t i = 0; i + 1 < timeline->clocks.count; i++) {
		u64 time = all[i].perf + (realtime - all[i].realtime);

		if (realtime >= all[i].realtime && time < all[i + 1].perf)
			return time;
	}
	return timeline_from_realtime(timeline, realtime);
}

u64 timeline_from_boottime(const struct timeline *timeline, u64 boottime)
{
	return from_clock(timeline, offsetof(struct textpoke_clocks, boottime), boottime);
}

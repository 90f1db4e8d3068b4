// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <time.h>

#include "export/perfdata/clock.h"
#include "export/perfdata/recording.h"

/* NTP slews by at most 500 in a million; a greater change is a step or a suspend. */
#define SLEW_MAX 0.001

int clock_init(struct clock *clock, const struct timeline *timeline,
	       const struct recording *recording)
{
	static const u8 fields[] = {
		[CLOCK_REALTIME] = offsetof(struct textpoke_clocks, realtime),
		[CLOCK_MONOTONIC] = offsetof(struct textpoke_clocks, monotonic),
		[CLOCK_MONOTONIC_RAW] = offsetof(struct textpoke_clocks, monotonic_raw),
		[CLOCK_BOOTTIME] = offsetof(struct textpoke_clocks, boottime),
		[CLOCK_TAI] = offsetof(struct textpoke_clocks, tai),
	};
	u32 id;

	*clock = (struct clock){ .timeline = timeline };
	if (!recording || !recording->layout.first.use_clockid)
		return 0;
	id = recording->layout.first.clockid;
	if (id >= ARRAY_SIZE(fields) || !fields[id] || !timeline->clocks.count)
		return fail(ENOTSUP, "%s uses clock %u, which the journal cannot relate to its own",
			    recording->name, id);
	clock->field = fields[id];
	return 0;
}

static u64 offset_at(const struct clock *clock, const struct textpoke_clocks *clocks)
{
	return load64((const u8 *)clocks + clock->field) - clocks->perf;
}

u64 clock_convert(const struct clock *clock, u64 time)
{
	const struct textpoke_clocks *before, *after;
	double slew = 0;

	if (!clock->field)
		return time;
	before = timeline_clocks(clock->timeline, time);
	after = before + 1;
	if (after < clock->timeline->clocks.items + clock->timeline->clocks.count &&
	    before->perf < time && time < after->perf)
		slew = (double)(s64)(offset_at(clock, after) - offset_at(clock, before)) /
		       (double)(after->perf - before->perf);
	if (slew < -SLEW_MAX || slew > SLEW_MAX)
		slew = 0;
	return time + offset_at(clock, before) + (s64)(slew * (double)(time - before->perf));
}

u64 clock_revert(const struct clock *clock, u64 time)
{
	u64 first = clock->timeline->first;

	return first + count_leading(i, clock->timeline->last - first,
				     clock_convert(clock, first + i) < time);
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* What times a history covers, and how they relate to other clocks. */
#ifndef JOURNAL_TIMELINE_H
#define JOURNAL_TIMELINE_H

#include "model/event.h"

/* The code is uncertain after @since and before @until. */
struct gap {
	u64 since;
	u64 until; /* UINT64_MAX if it never closes */
	u64 count; /* of changes known to be lost */
	u32 reason;

	/* No resync follows damage: what it lost stays wrong up to the next baseline.  Or 0. */
	u64 mended;
};

static inline u64 gap_end(const struct gap *gap)
{
	return MAX(gap->until, gap->mended);
}

/* Classic filters are left out from @since on, and before @until. */
struct thinning {
	u64 since;
	u64 until; /* UINT64_MAX if that lasts to the end */
};

struct timeline {
	u64 first, last; /* of the baseline, and of the latest event */
	VECTOR(struct gap) gaps;
	VECTOR(struct thinning) thinnings;
	VECTOR(struct textpoke_clocks) clocks; /* in the stream's order */
	struct {
		u64 time; /* of the latest verification, or 0 */
		u64 unexplained;
	} verified;
};

/* Reads block headers, and only those blocks that hold clocks, losses and verdicts. */
int timeline_read(struct timeline *timeline, const char *path, const char *boot);
void timeline_free(struct timeline *timeline);

/* The gap that @time lies in, or NULL. */
const struct gap *timeline_gap(const struct timeline *timeline, u64 time);

/* The gap that leaves the code at @time in doubt, or NULL. */
const struct gap *timeline_doubt(const struct timeline *timeline, u64 time);

/* The relation in force at @time; all zeros if the journal has none. */
const struct textpoke_clocks *timeline_clocks(const struct timeline *timeline, u64 time);

/* Between perf's clock and nanoseconds since 1970. */
u64 timeline_to_realtime(const struct timeline *timeline, u64 time);

/*
 * A wall time that came twice means the later; one that was slept through or
 * stepped over, the moment of the jump.  One before the boot gives 0.
 */
u64 timeline_from_realtime(const struct timeline *timeline, u64 realtime);

/* The same, but one that came twice means the earlier. */
u64 timeline_first_from_realtime(const struct timeline *timeline, u64 realtime);

/* From CLOCK_BOOTTIME, which nobody can set and which counts sleep. */
u64 timeline_from_boottime(const struct timeline *timeline, u64 boottime);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The limits on a daemon's directory, and how its cap is shared out. */
#ifndef JOURNAL_BUDGET_H
#define JOURNAL_BUDGET_H

#include "model/util.h"

struct store_limits {
	u64 size; /* bytes, of the whole directory */
	u64 age;  /* nanoseconds, or 0 for any */
};

/* Bytes that had to go. */
struct eviction {
	u64 history; /* the oldest segments */
	u64 filters; /* classic filters, from segments that stay */
};

/*
 * A segment gets a quarter of the cap or of the age, so pruning one leaves most
 * of the history.  Its changes are bounded too, and with them any replay's work.
 */
#define SHARES	    4
#define CHANGES_MAX (UINT64_C(32) << 20)
#define PRUNE_STEPS 64 /* looks at the directory while the cap's worth is written */

static inline u64 size_share(const struct store_limits *limits)
{
	return MIN(limits->size / SHARES, CHANGES_MAX);
}

static inline bool is_past_age_share(const struct store_limits *limits, u64 age)
{
	return limits->age && age >= limits->age / SHARES;
}

/* What classic filters may take of a segment's changes, and of its baseline. */
static inline u64 classic_share(const struct store_limits *limits)
{
	return MIN(limits->size / 16, CHANGES_MAX);
}

static inline u64 classic_baseline_share(const struct store_limits *limits)
{
	return classic_share(limits) / 4;
}

/* What they keep of each when it is thinned, which is enough for a machine's ordinary filters. */
static inline u64 classic_allowance(const struct store_limits *limits)
{
	return classic_share(limits) / 16;
}

/* The cap, less room for the next baseline and for what is written until the next look. */
u64 limits_room(const struct store_limits *limits, u64 baseline_size);

/*
 * That, less what a flood of filters needs: their shares, and one more baseline.
 * A cap of under eight baselines cannot spare it.
 */
u64 limits_own_room(const struct store_limits *limits, u64 baseline_size);

/* A daemon leaves its limits in its directory.  Reading fails with ENOENT if none has. */
int limits_write(const char *dir, const struct store_limits *limits);
int limits_read(const char *dir, struct store_limits *limits);

#endif

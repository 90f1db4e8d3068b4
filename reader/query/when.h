/* SPDX-License-Identifier: GPL-2.0-only */
/* Times and durations, as people write them. */
#ifndef QUERY_WHEN_H
#define QUERY_WHEN_H

#include "model/util.h"
#include "textpoke_uapi.h"

/* Takes "90", "10m", "1.5h", "2 days" or "1h 30min"; a bare number is seconds. */
int parse_duration(const char *text, u64 *nanoseconds);

/* A time as the user gave it, in nanoseconds. */
struct when {
	enum {
		WHEN_PERF,     /* on perf's clock */
		WHEN_WALL,     /* since the epoch */
		WHEN_RELATIVE, /* to the present */
	} clock;
	s64 value;
	s64 grain; /* how much later an instant may be that is printed as this date */
};

/*
 * "today" is the day of @now, and a bare "14:02" lies on the day of @present,
 * which is earlier for a history that has ended.  Both count from the epoch.
 */
int parse_when(const char *text, s64 now, s64 present, struct when *when);

/* From perf's clock to nanoseconds since the epoch; 0 if there is no relation. */
static inline s64 wall_time(const struct textpoke_clocks *clocks, u64 time)
{
	return clocks->realtime ? (s64)(clocks->realtime + (time - clocks->perf)) : 0;
}

#endif

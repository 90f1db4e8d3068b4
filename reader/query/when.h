/* SPDX-License-Identifier: GPL-2.0-only */
/* Times and durations, as people write and read them. */
#ifndef QUERY_WHEN_H
#define QUERY_WHEN_H

#include "print/text.h"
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

void put_seconds(struct text *text, u64 time);	/* "1234.500000000" */
void put_date(struct text *text, s64 wall);	/* "2027-01-02 14:02:11.482", in the local zone */
void put_iso_date(struct text *text, s64 wall); /* "2027-01-02T14:02:11.482113+01:00" */

/* For a listing: as put_date(), without the day if that is today; seconds if @wall is 0. */
void put_time(struct text *text, u64 time, s64 wall);

/* "2027-01-02 14:02:11.482 (1234.500000000)", for messages.  Returns @buffer. */
#define TIME_MAX 80
const char *format_time(const struct textpoke_clocks *clocks, u64 time, char buffer[TIME_MAX]);

#endif

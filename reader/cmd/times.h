/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * From --at, --since and --until to boots, and to times within them.
 *
 * A history that is being written, and a daemon's history of this machine, is
 * asked about the present unless a time says otherwise.  If it does not reach
 * the present, the question is refused.  Any other history has its own end.
 *
 * A date may lie in an earlier boot.  These functions then set query->boot and
 * replace query->replay, so call them before anything else uses those.
 */
#ifndef CMD_TIMES_H
#define CMD_TIMES_H

#include "model/state.h"
#include "query/boots.h"
#include "query/present.h"
#include "query/when.h"

struct query;

/* A time on the command line. */
struct moment {
	const char *text; /* NULL if none was given */
	struct when when; /* no longer relative, unless it is the end itself */
	bool in_seconds;  /* as it was given */
};

/* times.c's own part of a query.  All zeros to begin with; free() the boots' items. */
struct times {
	bool planned;
	struct moment since, until;
	boot_vector boots;
	size_t nr_visited;
	bool latest_is_live, has_present;
	struct present present;

	/* Of the boot that is open. */
	const struct timeline *timeline;
	bool live; /* it should reach the present */

	int refusal; /* which waits until what is known has been listed */
};

/*
 * The time of --at, or else the present or the end.  Fails, with the cause and
 * the valid range, if the code at that time is not known.
 */
int query_at(struct query *query, u64 *time);

/* After query_at(): the time of --since, cut to that boot, or 0 if there is none. */
int query_since(struct query *query, u64 at, u64 *since);

/* The part of --since to --until that lies in one boot. */
struct range {
	u64 since, until;
	bool from_start; /* of the boot's history */
	bool is_first, is_alone;
	u64 offset, total; /* how far into the whole range it starts, and how long that is */
};

/*
 * Returns 1 with the range in each boot in turn, and then 0.  Without @exact, a
 * range may overhang the history or end in a gap; if it should have reached a
 * present that is not known, the last call fails.  With @exact, both ends are
 * times at which the code is known.
 */
int query_next_range(struct query *query, bool exact, struct range *range);

/* The same for a command that takes one boot, and all of the range or nothing. */
int query_range(struct query *query, bool exact, u64 *since, u64 *until);

/* Says so on stderr if changes were lost between the two times. */
int query_note_gaps(const struct query *query, u64 since, u64 until);

/* The same if classic filters are missing from @state. */
void note_if_thinned(const struct state *state);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Which changes a listing shows.  Time is the business of whoever reads the events. */
#ifndef QUERY_FILTER_H
#define QUERY_FILTER_H

#include <string.h>

#include "model/state.h"

enum filter_field {
	FILTER_MECHANISM,
	FILTER_SYMBOL,
	FILTER_MODULE,
	FILTER_PID,
	FILTER_COMM,
	FILTER_FIELDS
};

typedef VECTOR(char *) glob_vector;

static inline bool is_glob(const char *text)
{
	return strpbrk(text, "*?[");
}

/* Turns the dashes in a name or glob to underscores, as the kernel does. */
char *underscored(char *name);

/* A change must match one value of each field that has any.  All zeros lets all pass. */
struct filter {
	u32 mechanisms; /* a bit for each */
	VECTOR(u32) pids;
	glob_vector symbols, modules, comms;
};

/* Adds @values, which commas separate. */
int filter_add(struct filter *filter, enum filter_field field, const char *values);
void filter_free(struct filter *filter);

/* A change passes if its event does, and its site or region does too. */
bool filter_event(const struct filter *filter, const struct event *event);
bool filter_region(const struct filter *filter, const struct region *region);
bool filter_place(const struct filter *filter, const struct state *state, u64 addr);

static inline bool filter_site(const struct filter *filter, const struct state *state, u64 addr)
{
	return (!filter->symbols.count && !filter->modules.count) ||
	       filter_place(filter, state, addr);
}

/* What textpoke's own detaching and attaching did is noise, unless resyncs were asked for. */
static inline bool filter_hides_own(const struct filter *filter)
{
	return !(filter->mechanisms >> TEXTPOKE_RESYNC & 1);
}

/* Whether any of @event's changes passes.  For pokes, *@first is the first that does. */
bool filter_change(const struct filter *filter, const struct state *state,
		   const struct event *event, size_t *first);

#endif

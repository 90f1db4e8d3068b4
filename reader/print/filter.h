/* SPDX-License-Identifier: GPL-2.0-only */
/* Which changes a listing shows.  Time is the business of whoever reads the events. */
#ifndef PRINT_FILTER_H
#define PRINT_FILTER_H

#include "history/state.h"

enum filter_field {
	FILTER_MECHANISM,
	FILTER_SYMBOL,
	FILTER_MODULE,
	FILTER_PID,
	FILTER_COMM,
	FILTER_FIELDS
};

/* A change must match one value of each field that has any.  All zeros lets all pass. */
struct filter {
	u32 mechanisms; /* a bit for each */
	VECTOR(u32) pids;
	VECTOR(char *) symbols, modules, comms;
};

/* Adds @values, which commas separate. */
int filter_add(struct filter *filter, enum filter_field field, const char *values);
void filter_free(struct filter *filter);

/* A change passes if its event does, and its site or region does too. */
bool filter_event(const struct filter *filter, const struct event *event);
bool filter_site(const struct filter *filter, const struct state *state, const struct event *event,
		 u64 addr);
bool filter_region(const struct filter *filter, const struct region *region);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* From what a user calls a function to where it is, or to a message that helps. */
#ifndef QUERY_LOOKUP_H
#define QUERY_LOOKUP_H

#include "journal/replay.h"
#include "model/names.h"

struct subject {
	struct definition function;
	u64 addr; /* that was asked for within it, or 0 for all of it */
};

/*
 * Takes "name", "module:name" or "name [module]", each with an optional "+0x5"
 * or "+0x5/0x120", or an address with or without 0x.  Fails with ENOENT for an
 * unknown name, which it leaves in @name.
 */
int lookup_function(const struct state *state, const char *text, struct subject *subject,
		    char name[PLACE_MAX]);

/* Says that @name is unknown, and lists the functions that are named like it. */
int fail_unknown_symbol(const struct state *state, const char *name);

struct lifetime {
	u64 since, until; /* UINT64_MAX if it never ends */
};

/* Reads a new @replay to its end.  Returns 1 with the last time that @name existed, or 0. */
int lookup_lifetime(struct replay *replay, const char *name, struct lifetime *lifetime);

#endif

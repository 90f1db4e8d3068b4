/* SPDX-License-Identifier: GPL-2.0-only */
/* Which boots of a daemon's directory lie between two dates. */
#ifndef QUERY_BOOTS_H
#define QUERY_BOOTS_H

#include "journal/directory.h"
#include "journal/timeline.h"

/* Dates are in nanoseconds since 1970. */
struct boot {
	char id[BOOT_ID_LEN + 1];
	s64 start, end; /* of its history */
	s64 next_start; /* of the next boot's, or 0 if it is the latest */
};

typedef VECTOR(struct boot) boot_vector;

struct boot_search {
	const char *dir;
	s64 since, until;

	/* The latest boot to consider, which the caller has read. */
	const char *boot_id;
	const struct timeline *timeline;
	bool open_ended; /* it is meant to go on to the present */
};

/* Finds them oldest first or, if there are none, the one that comes closest.  free() the items. */
int boots_find(const struct boot_search *search, boot_vector *boots);

#endif

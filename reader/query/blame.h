/* SPDX-License-Identifier: GPL-2.0-only */
/* Who last wrote each byte of a range of code. */
#ifndef QUERY_BLAME_H
#define QUERY_BLAME_H

#include "journal/replay.h"
#include "query/disasm.h"
#include "query/filter.h"

#define BLAME_MAX (4U << 20) /* bytes */

/* One poke. */
struct author {
	struct event event; /* who and why; it has no stack and no pokes */
	u64 order;	    /* greater for a later poke */
	bool fresh;
	u32 references;
};

struct blame {
	u64 addr;
	size_t size;
	u8 *bytes;
	u8 *original; /* before any patch: at the start, or as last written afresh */
	struct blamed {
		struct author *author; /* NULL if none wrote it */
		u64 changes;	       /* since it was written afresh */
	} *by_byte;
	u64 pokes;
	u64 causeless; /* the last operation that wrote here without giving its cause */
};

/* Free @blame whatever happens. */
int blame_init(struct blame *blame, u64 addr, size_t size);
void blame_free(struct blame *blame);

/*
 * Follows the range through a new @replay, which needs STATE_MEMORY, up to @at.
 * Only changes that pass @filter, from @since on, are blamed; 0 is the start.
 */
int blame_follow(struct blame *blame, struct replay *replay, struct disasm *disasm,
		 const struct filter *filter, u64 since, u64 at);

/* The latest author among @len bytes from @offset, with the most changes among them. */
struct blamed blame_of(const struct blame *blame, size_t offset, size_t len);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Who last wrote each byte of a range of code. */
#ifndef QUERY_BLAME_H
#define QUERY_BLAME_H

#include "model/event.h"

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

/* Fill in bytes and original after this. */
int blame_init(struct blame *blame, u64 addr, size_t size);
void blame_free(struct blame *blame);

/* Applies a poke that overlaps the range.  With no @event, nobody is charged with it. */
int blame_apply(struct blame *blame, const struct event *event, const struct poke *poke);

/* Takes the cause of the operation blame.causeless from a later @event of it. */
int blame_learn(struct blame *blame, const struct event *event);

static inline bool blame_overlaps(const struct blame *blame, const struct poke *poke)
{
	return poke->addr - blame->addr < blame->size || blame->addr - poke->addr < poke->len;
}

/* The latest author among @len bytes from @offset, with the most changes among them. */
struct blamed blame_of(const struct blame *blame, size_t offset, size_t len);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A copy of a kernel that goes on changing.  A record and its write are not one
 * step, so the copy may or may not show the changes within a window of the
 * stream.  With those laid over it, it is exact at the window's end.
 */
#ifndef RECORD_SNAPSHOT_H
#define RECORD_SNAPSHOT_H

#include "model/state.h"
#include "target/target.h"

struct snapshot {
	struct state state;
	struct ranges ranges; /* as they were before the copy */
	u64 settled, end;     /* the window is after the first number, and up to the second */
};

/*
 * @what is as for state_init().  @after, unless it is NULL, gets the ranges as
 * they were after the copy.  Free the snapshot whatever happens.
 */
int snapshot_take(struct snapshot *snapshot, struct target *target, unsigned int what,
		  struct ranges *after);
void snapshot_free(struct snapshot *snapshot);

/* Whether the change with this number must be laid over the copy. */
static inline bool snapshot_needs(const struct snapshot *snapshot, u64 seq)
{
	return seq > snapshot->settled;
}

#endif

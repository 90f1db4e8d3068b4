/* SPDX-License-Identifier: GPL-2.0-only */
/* The daemon's directory: segments by boot, rotated and pruned. */
#ifndef JOURNAL_STORE_H
#define JOURNAL_STORE_H

#include "journal/writer.h"
#include "model/state.h"

struct store;

struct store_limits {
	u64 size; /* bytes, of the whole directory */
	u64 age;  /* nanoseconds, or 0 for any */
};

/* Creates @dir if need be and locks it; a second store there is refused. */
int store_open(struct store **store, const char *dir, const struct identity *identity,
	       const struct store_limits *limits);
int store_close(struct store *store);

/*
 * Gets a segment ready.  If this boot has a history, it goes on, in its last
 * segment or in one whose baseline comes from replay, and 1 is returned.  If
 * not, the baseline comes from @first, and 0 is.  After a failure no partial
 * segment is left, and the call can be repeated.
 */
int store_begin(struct store *store, const struct state *first);

/* Of the current segment; valid until the next call on the store. */
struct writer *store_writer(struct store *store);

/*
 * Call after a flush: rotates and prunes if that is due.  If it fails, the
 * current segment is still good.  ESTALE means that someone removed or damaged
 * it, so that no true baseline can be replayed: begin again, as after a restart.
 */
int store_maintain(struct store *store);

#endif

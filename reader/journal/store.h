/* SPDX-License-Identifier: GPL-2.0-only */
/* The daemon's directory: segments by boot, rotated and pruned. */
#ifndef JOURNAL_STORE_H
#define JOURNAL_STORE_H

#include "journal/budget.h"
#include "journal/writer.h"
#include "model/state.h"

struct store;

/* Creates @dir if need be and locks it; a second store there is refused. */
int store_open(struct store **store, const char *dir, const struct identity *identity,
	       const struct store_limits *limits);
int store_close(struct store *store);

/*
 * Gets a segment ready.  If this boot has a history, it goes on, in its last
 * segment or in one whose baseline comes from replay, and 1 is returned.  If
 * it has none that can be replayed, the baseline comes from @first, and 0 is.
 * After a failure no partial segment is left, and the call can be repeated.
 */
int store_begin(struct store *store, const struct state *first);

/* writer_put(), which also keeps classic filters to their budget.  It may start a new segment. */
int store_put(struct store *store, const struct event *event);

/* Of the current segment; valid until the next call on the store. */
struct writer *store_writer(struct store *store);

/*
 * Call after a flush: rotates and prunes if that is due.  If it fails, the
 * current segment is still good.  ESTALE means that someone removed or damaged
 * it, so that no true baseline can be replayed: begin again, as after a restart.
 */
int store_maintain(struct store *store);

/* What has had to go since the last call.  Returns whether anything has. */
bool store_take_eviction(struct store *store, struct eviction *eviction);

#endif

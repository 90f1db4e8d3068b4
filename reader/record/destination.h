/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a recorder writes: a single file, or the daemon's directory. */
#ifndef RECORD_DESTINATION_H
#define RECORD_DESTINATION_H

#include <sys/stat.h>

#include "journal/replay.h"
#include "journal/store.h"

/* Fill in the first three, which must outlive it. */
struct destination {
	const char *path;
	const struct store_limits *limits; /* NULL for a file */
	const struct identity *identity;

	struct store *store;
	struct writer *file;
};

/* Makes the directory and locks it, if that is not done yet. */
int destination_claim(struct destination *destination);
int destination_close(struct destination *destination);

/*
 * Returns 0 if the journal now starts with @first.  Returns 1 if it goes on
 * from an earlier history of this boot, which ends at *@ended.
 */
int destination_begin(struct destination *destination, const struct state *first, u64 *ended);

/* These need a journal that has begun.  They are as in writer.h. */
int destination_put(struct destination *destination, const struct event *event);
int destination_flush(struct destination *destination, bool to_disk);
u64 destination_take_dropped(struct destination *destination);

/* After a flush.  ESTALE means that the journal is gone or damaged, and must begin again. */
int destination_maintain(struct destination *destination);
bool destination_take_eviction(struct destination *destination, struct eviction *eviction);

/* A new replay of all that was flushed. */
int destination_replay(struct destination *destination, unsigned int what, struct replay **replay);

/* Whether @replay, at its end, has seen all that was flushed. */
bool destination_is_whole(struct destination *destination, struct replay *replay);

/* Of the directory, or of the file under whatever name it now has. */
int destination_stat(struct destination *destination, struct stat *st);

/* A quick look, for when a write has failed.  A quota does not show here. */
bool destination_has_room(struct destination *destination);

#endif

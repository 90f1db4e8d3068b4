/* SPDX-License-Identifier: GPL-2.0-only */
/* Appends events to a journal file.  docs/journal-format.md has the layout. */
#ifndef JOURNAL_WRITER_H
#define JOURNAL_WRITER_H

#include "model/event.h"

struct extent;
struct writer;

/* Creates @path, which must not exist, with mode 0600, and locks it while open. */
int writer_open(struct writer **writer, const char *path, const struct identity *identity);

/* Goes on with a file where @extent found it to end, dropping any part of a block after that. */
int writer_resume(struct writer **writer, const char *path, const struct extent *extent,
		  bool in_gap);

/*
 * Events gather in memory until a block is full or is flushed.  If writing
 * fails, those gathered are dropped, the file still ends in a whole block, and
 * the writer can go on; but not after ESTALE, when somebody has cut the file short.
 */
int writer_put(struct writer *writer, const struct event *event);
int writer_flush(struct writer *writer, bool to_disk);

/* writer_put(), and the blocks that hold @event count towards writer_classic_size(). */
int writer_put_classic(struct writer *writer, const struct event *event);

/* Whether the blocks that are written from now on say that classic filters may be missing. */
void writer_set_thinned(struct writer *writer, bool thinned);

/* How many changes failures have dropped since the last call, as event_changes_seen() counts. */
u64 writer_take_dropped(struct writer *writer);

/* The bytes and the greatest time written so far, without the events gathered. */
u64 writer_size(const struct writer *writer);
u64 writer_classic_size(const struct writer *writer);
u64 writer_time(const struct writer *writer);

/* The file, and the name that it has unless somebody else has moved it. */
int writer_fd(const struct writer *writer);
const char *writer_path(const struct writer *writer);

/* Moves the file to @path, which must not exist. */
int writer_rename(struct writer *writer, const char *path);

/* writer_put() as an event_sink, with the writer for its context. */
int writer_sink(const struct event *event, void *writer);

/* Flushes, marks the journal as finished, and frees the writer whatever happens. */
int writer_close(struct writer *writer);

/* Frees it and writes nothing more. */
void writer_abandon(struct writer *writer);

#endif

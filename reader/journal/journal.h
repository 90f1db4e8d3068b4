/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a journal file, or one boot of the daemon's directory, as one stream. */
#ifndef JOURNAL_JOURNAL_H
#define JOURNAL_JOURNAL_H

#include "model/event.h"

#define JOURNAL_DEFAULT_FILE "textpoke.journal"
#define JOURNAL_DEFAULT_DIR  "/var/lib/textpoke"

struct journal;

/* @boot is as journalctl takes it (0, -1, 1, a boot id), or NULL for the latest. */
int journal_open(struct journal **journal, const char *path, const char *boot);
void journal_close(struct journal *journal);

/*
 * One baseline, then all changes, across segments.  A damaged block reads as a
 * loss.  After the end, next() may be called again for what was written since.
 * Another baseline follows only after damage, or next to a thinned segment.  It
 * replaces all that was known.
 */
struct source *journal_source(struct journal *journal);

/* Before the first event: starts from the latest baseline that is of @time or earlier. */
int journal_seek(struct journal *journal, u64 time);

/* What a reader has a use for, as enum block_contents.  At first, that is everything. */
struct journal_needs {
	u8 baseline;
	u8 changes; /* blocks that end by @until give just these, and then a mark */
	u64 until;
};

void journal_set_needs(struct journal *journal, const struct journal_needs *needs);

/* Whether a recorder still has it open. */
bool journal_is_growing(struct journal *journal);

/* The same of the latest boot at @path: 1, 0, or the error from opening it. */
int journal_is_growing_at(const char *path);

/* Naps, for a reader that waits for the recorder.  Fails once *@waited_ms reaches a minute. */
int journal_nap(int *waited_ms);

/* What the user should hear about the part read so far (cut short, damaged), or NULL. */
const char *journal_warning(const struct journal *journal);

#endif

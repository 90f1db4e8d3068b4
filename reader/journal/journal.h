/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads a journal file, or one boot of the daemon's directory, as one stream. */
#ifndef JOURNAL_JOURNAL_H
#define JOURNAL_JOURNAL_H

#include "event.h"

#define JOURNAL_DEFAULT_FILE "textpoke.journal"
#define JOURNAL_DEFAULT_DIR  "/var/lib/textpoke"

struct journal;

/* @boot is as journalctl takes it (0, -1, 1, a boot id), or NULL for the latest. */
int journal_open(struct journal **journal, const char *path, const char *boot);
void journal_close(struct journal *journal);

/*
 * One baseline, then all changes, across segments.  A damaged block reads as a
 * loss.  After the end, next() may be called again for what was written since.
 */
struct source *journal_source(struct journal *journal);

/* Whether a recorder still has it open. */
bool journal_is_growing(struct journal *journal);

/* What the user should hear about the part read so far (cut short, damaged), or NULL. */
const char *journal_warning(const struct journal *journal);

#endif

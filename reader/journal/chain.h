/* SPDX-License-Identifier: GPL-2.0-only */
/* The segments of one history, in turn: a lone file, or one boot of a directory. */
#ifndef JOURNAL_CHAIN_H
#define JOURNAL_CHAIN_H

#include "journal/directory.h"
#include "journal/segment.h"

struct chain {
	struct segment *segment; /* the current one */
	struct identity identity;
	char *dir; /* NULL for a lone file */
	struct segment_name current;
	segment_names names;
	size_t unreadable; /* segments passed over because their headers are damaged */
	int refusal;	   /* why the latest segment to be passed over would not open */
};

/* Opens the first segment.  Close the chain even if that fails. */
int chain_open(struct chain *chain, const char *path, const char *boot);
void chain_close(struct chain *chain);

/* 1 if it moved on to a later segment, 0 if there is none at present, or an error. */
int chain_next(struct chain *chain);

/* Moves on to the last segment whose baseline is of @time or earlier, if there is one. */
int chain_seek(struct chain *chain, u64 time);

bool chain_has_writer(struct chain *chain);

#endif

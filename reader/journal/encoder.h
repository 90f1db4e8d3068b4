/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns events into the payload of one block. */
#ifndef JOURNAL_ENCODER_H
#define JOURNAL_ENCODER_H

#include "journal/format.h"

/* A block is full at the first size, and a record that began before that stops at the second. */
#define BLOCK_FULL   (256U << 10)
#define BLOCK_SPLIT  (BLOCK_FULL + (128U << 10))
#define ENCODED_MAX  (BLOCK_SPLIT + 2 * POKE_MAX + 8192)
#define CACHED_TASKS 512
#define CACHED_NAMES 4096

/* All zeros is an empty one.  Large, but only what is used is ever touched. */
struct encoder {
	u8 contents;
	struct stamp first, last, reach;
	size_t used[COLUMNS];
	/* By hash, where an equal entry may be.  They are checked, so never cleared. */
	u32 tasks[CACHED_TASKS], names[CACHED_NAMES], last_name;
	u8 columns[COLUMNS][ENCODED_MAX];
};

/*
 * Adds one record for @event, of whose pokes or symbols the first *@done are
 * in already.  Returns 1 if some are still left, 0, or an error.  The
 * block must not be full.
 */
int encoder_add(struct encoder *encoder, const struct event *event, u64 stext, size_t *done);

static inline size_t encoder_size(const struct encoder *encoder)
{
	return encoder->used[COLUMN_TASKS] + encoder->used[COLUMN_NAMES] +
	       encoder->used[COLUMN_TIMES] + encoder->used[COLUMN_RECORDS];
}

/* Returns the payload's size, and empties the encoder.  @reach is the block header's. */
size_t encoder_finish(struct encoder *encoder, const struct stamp *reach, u8 payload[ENCODED_MAX]);

#endif

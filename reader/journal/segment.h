/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the blocks of one journal file, which may be growing, cut short or damaged. */
#ifndef JOURNAL_SEGMENT_H
#define JOURNAL_SEGMENT_H

#include "journal/format.h"

struct segment;

/* Fails with EBADMSG if it is no journal or its header is damaged, and ENOTSUP if it is newer. */
int segment_open(struct segment **segment, const char *path, struct identity *identity);
void segment_close(struct segment *segment);

/*
 * Moves to the next block.  Returns 1 if the file has all of it, 0 if there is
 * none at present, or an error.  Sets *@skipped if it had to pass over
 * something that was no block.  Fails with EILSEQ where a second journal starts.
 */
int segment_next(struct segment *segment, struct block_header *header, bool *skipped);

/* These are of that block, and fail with EBADMSG if it is damaged. */
int segment_check(struct segment *segment);
int segment_payload(struct segment *segment, const u8 **payload, size_t *size);

/* Where the last block ends. */
u64 segment_offset(const struct segment *segment);
const char *segment_path(const struct segment *segment);
bool segment_has_writer(const struct segment *segment);

/* What it takes to append to a file, or to decide its fate. */
struct extent {
	u64 stext, seed;
	u64 size;		       /* up to the end of its last whole block */
	u64 baseline_size;	       /* 0 if it only continues the segment before it */
	u64 baseline_classic, classic; /* bytes in such blocks: of the baseline, and after it */
	struct stamp start, reach;     /* of its first block, and of its last */
	u8 last_flags;
};

/* Checks every block, and fails with EBADMSG if any is damaged. */
int segment_measure(const char *path, struct extent *extent);

#endif

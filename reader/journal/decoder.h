/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns the payload of one block into events.  It trusts nothing in it. */
#ifndef JOURNAL_DECODER_H
#define JOURNAL_DECODER_H

#include "journal/format.h"

/* Reading may run past the end, by less than PAYLOAD_SLACK, before that is noticed. */
struct input {
	const u8 *at, *end;
};

/* All zeros is one that has no events left. */
struct decoder {
	struct input columns[COLUMNS];
	const u8 *tails; /* of the tasks' entries */
	size_t nr_tasks, tail_size;
	struct stamp stamp; /* of the last record; at the start, of the first */
	u64 stext;
	u8 wanted;
	bool baseline;
	bool met_unknown; /* it has passed over a record from a later release */
	u64 frames[TEXTPOKE_MAX_FRAMES];
	union {
		struct poke pokes[RECORD_ITEMS_MAX];
		struct symbol symbols[RECORD_ITEMS_MAX];
	};
	struct site sites[RECORD_ITEMS_MAX];
};

/*
 * PAYLOAD_SLACK readable bytes must follow the payload.
 *
 * Only records among the @wanted contents will be decoded.  Both functions
 * fail with EBADMSG if the payload is malformed; there are then no events left.
 */
int decoder_start(struct decoder *decoder, const struct block_header *header, const u8 *payload,
		  size_t size, u64 stext, u8 wanted);

/* 1 with an event, which points into the decoder and the payload, or 0 at the end. */
int decoder_next(struct decoder *decoder, struct event *event);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* A ring of records with one producer at a time, and a consumer that is not trusted. */
#ifndef TEXTPOKE_RING_H
#define TEXTPOKE_RING_H

#include <linux/types.h>

#include "textpoke_uapi.h"

struct ring {
	u8 *data;
	u32 size;  /* a power of two */
	u64 head;  /* ours; the consumer sees a copy */
	u64 limit; /* how far head may go; it never shrinks */
	__u64 *shared_head;
	const __u64 *shared_tail;
};

void ring_init(struct ring *ring, void *data, u32 size, __u64 *head, const __u64 *tail);

/* Sizes are multiples of 8.  Room that was there once stays until it is used. */
bool ring_has_room(struct ring *ring, u32 size);
void *ring_reserve(struct ring *ring, u32 size);
void ring_commit(struct ring *ring, u32 size);

/* Bytes that the consumer has yet to take.  Anybody may ask. */
u64 ring_backlog(const struct ring *ring);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* A ring of records with one producer at a time, and a consumer that is not trusted. */
#ifndef TEXTPOKE_RING_H
#define TEXTPOKE_RING_H

#include <linux/compiler.h>
#include <linux/types.h>

#include <asm/barrier.h>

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

void ring_update_limit(struct ring *ring);

/* Bytes that the consumer has yet to take.  Anybody may ask. */
u64 ring_backlog(const struct ring *ring);

/* What must be skipped so that a record does not wrap.  Sizes are multiples of 8. */
static inline u32 ring_padding(const struct ring *ring, u32 size)
{
	u32 left = ring->size - (ring->head & (ring->size - 1));

	return size > left ? left : 0;
}

/* Room that was there once stays until it is used. */
static inline bool ring_has_room(struct ring *ring, u32 size)
{
	u64 end = ring->head + ring_padding(ring, size) + size;

	if (likely(end <= ring->limit))
		return true;
	ring_update_limit(ring);
	return end <= ring->limit;
}

static inline void *ring_reserve(struct ring *ring, u32 size)
{
	struct textpoke_record *record = (void *)(ring->data + (ring->head & (ring->size - 1)));
	u32 skip = ring_padding(ring, size);

	if (likely(!skip))
		return record;
	record->size = skip;
	record->type = TEXTPOKE_PAD;
	ring->head += skip;
	return ring->data;
}

static inline void ring_commit(struct ring *ring, u32 size)
{
	ring->head += size;
	/* Pairs with the consumer's acquire of the head: the record is whole. */
	smp_store_release(ring->shared_head, ring->head);
}

#endif

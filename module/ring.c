// SPDX-License-Identifier: GPL-2.0-only
/* The tests also build this file in user space, to run it on real threads. */
#include <linux/compiler.h>
#include <asm/barrier.h>

#include "ring.h"

void ring_init(struct ring *ring, void *data, u32 size, __u64 *head, const __u64 *tail)
{
	*ring = (struct ring){
		.data = data,
		.size = size,
		.limit = size,
		.shared_head = head,
		.shared_tail = tail,
	};
}

/* What must be skipped so that a record does not wrap. */
static u32 padding(const struct ring *ring, u32 size)
{
	u32 left = ring->size - (ring->head & (ring->size - 1));

	return size > left ? left : 0;
}

bool ring_has_room(struct ring *ring, u32 size)
{
	u64 end = ring->head + padding(ring, size) + size;
	u64 tail;

	if (end <= ring->limit)
		return true;

	/* Pairs with the consumer's release of the tail: it has done reading. */
	tail = smp_load_acquire(ring->shared_tail);
	if (tail <= ring->head && tail + ring->size > ring->limit)
		ring->limit = tail + ring->size;
	return end <= ring->limit;
}

void *ring_reserve(struct ring *ring, u32 size)
{
	struct textpoke_record *record = (void *)(ring->data + (ring->head & (ring->size - 1)));
	u32 skip = padding(ring, size);

	if (!skip)
		return record;
	record->size = skip;
	record->type = TEXTPOKE_PAD;
	ring->head += skip;
	return ring->data;
}

void ring_commit(struct ring *ring, u32 size)
{
	ring->head += size;
	/* Pairs with the consumer's acquire of the head: the record is whole. */
	smp_store_release(ring->shared_head, ring->head);
}

u64 ring_backlog(const struct ring *ring)
{
	return READ_ONCE(*ring->shared_head) - READ_ONCE(*ring->shared_tail);
}

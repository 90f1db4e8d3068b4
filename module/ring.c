// SPDX-License-Identifier: GPL-2.0-only
/* The tests also build this file in user space, to run it on real threads. */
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

void ring_update_limit(struct ring *ring)
{
	/* Pairs with the consumer's release of the tail: it has done reading. */
	u64 tail = smp_load_acquire(ring->shared_tail);

	if (tail <= ring->head && tail + ring->size > ring->limit)
		ring->limit = tail + ring->size;
}

u64 ring_backlog(const struct ring *ring)
{
	return READ_ONCE(*ring->shared_head) - READ_ONCE(*ring->shared_tail);
}

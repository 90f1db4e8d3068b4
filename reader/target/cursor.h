/* SPDX-License-Identifier: GPL-2.0-only */
/* The consumer's side of one ring.  module/ring.c is the producer's. */
#ifndef TARGET_CURSOR_H
#define TARGET_CURSOR_H

#include "model/event.h"

struct cursor {
	const u8 *data;
	u32 size;
	const __u64 *shared_head;
	__u64 *shared_tail;
	u64 head, tail; /* our copies */
};

static inline void cursor_take(struct cursor *cursor, const struct textpoke_record *record)
{
	cursor->tail += record->size;
	/* Pairs with ring_update_limit(): we have done reading. */
	__atomic_store_n(cursor->shared_tail, cursor->tail, __ATOMIC_RELEASE);
}

/* The oldest record, or NULL.  It stays until it is taken. */
static inline const struct textpoke_record *cursor_peek(struct cursor *cursor)
{
	for (;;) {
		const struct textpoke_record *record;

		/* Pairs with ring_commit(): the records are whole. */
		if (cursor->tail == cursor->head)
			cursor->head = __atomic_load_n(cursor->shared_head, __ATOMIC_ACQUIRE);
		if (cursor->tail == cursor->head)
			return NULL;
		record = (const void *)(cursor->data + (cursor->tail & (cursor->size - 1)));
		if (record->type != TEXTPOKE_PAD)
			return record;
		cursor_take(cursor, record);
	}
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What each segment of a directory takes, and how much of that is the doing of classic filters. */
#ifndef JOURNAL_LEDGER_H
#define JOURNAL_LEDGER_H

#include "journal/budget.h"
#include "journal/directory.h"
#include "journal/segment.h"

struct ledger_entry {
	struct segment_name name;
	u64 size;
	struct timespec written;

	/* From ledger_measure(). */
	bool measured, sound;
	struct extent extent;
	bool spare; /* it needs no baseline of its own, and may have none */

	bool stuck; /* thinning it has failed */
};

/* All zeros but the directory is an empty one; free() its entries' items. */
struct ledger {
	const char *dir;
	VECTOR(struct ledger_entry) entries; /* oldest first */
	u64 size;
	u64 own_size; /* from ledger_measure(): without filters, and the baselines that they caused
		       */
};

/* Lists the segments that there are now.  It reads none of them. */
int ledger_update(struct ledger *ledger);

/* Reads those that are new or have changed. */
void ledger_measure(struct ledger *ledger, const struct store_limits *limits);

static inline bool has_baseline(const struct ledger_entry *entry)
{
	return entry->extent.baseline_size || !(entry->extent.last_flags & BLOCK_THINNED);
}

static inline bool is_same_boot(const struct ledger_entry *a, const struct ledger_entry *b)
{
	return !strcmp(a->name.boot_id, b->name.boot_id);
}

#endif

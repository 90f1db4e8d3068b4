// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <sys/stat.h>

#include "journal/ledger.h"

static struct ledger_entry entry_for(const struct ledger *ledger, const struct segment_name *name,
				     const struct stat *st)
{
	const struct ledger_entry *old = ledger->entries.items;
	size_t at = count_leading(i, ledger->entries.count, old[i].name.number < name->number);

	if (at < ledger->entries.count && old[at].name.number == name->number &&
	    old[at].size == (u64)st->st_size &&
	    !memcmp(&old[at].written, &st->st_mtim, sizeof(st->st_mtim)))
		return old[at];
	return (struct ledger_entry){ .name = *name, .size = st->st_size, .written = st->st_mtim };
}

int ledger_update(struct ledger *ledger)
{
	struct ledger fresh = { .dir = ledger->dir };
	segment_names names = {};
	char path[PATH_MAX];
	struct stat st;
	int err = directory_list(ledger->dir, &names);

	vector_for_each(name, &names) {
		if (err || stat(directory_path(ledger->dir, name, path), &st))
			continue;
		err = vector_push(&fresh.entries, entry_for(ledger, name, &st));
		fresh.size += st.st_size;
	}
	free(names.items);
	free(ledger->entries.items);
	*ledger = fresh;
	return err;
}

static u64 own_changes(const struct ledger_entry *entry)
{
	const struct extent *extent = &entry->extent;

	return entry->size - MIN(entry->size, extent->baseline_size + extent->classic);
}

/* Whether filters made the segment before @entry end, and nothing lies between the two. */
static bool follows_flood(const struct ledger_entry *entry, const struct store_limits *limits)
{
	const struct ledger_entry *before = entry - 1;

	return entry->sound && before->sound && is_same_boot(before, entry) &&
	       stamp_is_same(&before->extent.reach, &entry->extent.start) &&
	       (before->extent.classic >= classic_share(limits) ||
		before->extent.last_flags & BLOCK_THINNED);
}

/* A run is what would have been one segment without the filters. */
void ledger_measure(struct ledger *ledger, const struct store_limits *limits)
{
	u64 run_size = 0, run_start = 0;
	char path[PATH_MAX];

	ledger->own_size = 0;
	vector_for_each(entry, &ledger->entries) {
		const struct extent *extent = &entry->extent;

		if (!entry->measured)
			entry->sound = !segment_measure(
				directory_path(ledger->dir, &entry->name, path), &entry->extent);
		entry->measured = true;
		run_size += own_changes(entry);
		entry->spare = entry > ledger->entries.items && follows_flood(entry, limits) &&
			       run_size <= size_share(limits) &&
			       !is_past_age_share(limits, extent->start.time - run_start);
		entry->spare |= !has_baseline(entry);
		ledger->own_size += own_changes(entry);
		if (entry->spare)
			continue;
		ledger->own_size += extent->baseline_size - extent->baseline_classic;
		run_size = own_changes(entry);
		run_start = extent->start.time;
	}
}

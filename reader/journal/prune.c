// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two budgets.  The oldest segments go when the history would be too large even
 * without its classic filters, so no flood of those can hasten that.  Whatever
 * else is too much is taken from the filters, by thinning the oldest segment
 * that has them.
 */
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "journal/io.h"
#include "journal/prune.h"
#include "journal/thin.h"

static bool is_too_old(const struct pruning *pruning, const struct ledger_entry *entry)
{
	u64 written = nanoseconds(&entry->written), wall = clock_now(CLOCK_REALTIME);

	return pruning->limits->age && wall > written && wall - written > pruning->limits->age;
}

/* How many of the oldest go for their age.  A baseline stays for as long as any needs it. */
static size_t count_too_old(const struct pruning *pruning)
{
	const struct ledger_entry *entries = pruning->ledger->entries.items;
	size_t count = pruning->ledger->entries.count - 1;

	while (count &&
	       !(is_too_old(pruning, &entries[count - 1]) && has_baseline(&entries[count])))
		count--;
	return count;
}

/* How many go with the oldest; 0 if that would take the newest too. */
static size_t count_oldest(const struct ledger *ledger)
{
	size_t count = 1;

	while (count < ledger->entries.count && !has_baseline(&ledger->entries.items[count]))
		count++;
	return count < ledger->entries.count ? count : 0;
}

static bool has_second_run(const struct ledger *ledger)
{
	for (size_t i = 1; i < ledger->entries.count; i++)
		if (!ledger->entries.items[i].spare)
			return true;
	return false;
}

/* The oldest go first, so that a crash midway leaves no hole.  Returns whether any went. */
static int evict(const struct pruning *pruning, size_t count)
{
	const struct ledger_entry *entries = pruning->ledger->entries.items;
	char path[PATH_MAX];

	for (size_t i = 0; i < count; i++) {
		if (unlink(directory_path(pruning->ledger->dir, &entries[i].name, path)) &&
		    errno != ENOENT)
			return fail_errno("cannot remove %s", path);
		pruning->evicted->history += entries[i].size;
	}
	return count > 0;
}

/* The nearest baseline from which thinned segments lead up to @entry; its own if there is none. */
static const struct ledger_entry *find_head(const struct ledger *ledger,
					    const struct ledger_entry *entry)
{
	const struct ledger_entry *head = entry;

	while (entry->spare && head > ledger->entries.items) {
		head--;
		if (!head->sound || !(head->extent.last_flags & BLOCK_THINNED))
			break;
		if (has_baseline(head))
			return head;
	}
	return entry;
}

static bool is_worth_thinning(const struct pruning *pruning, const struct ledger_entry *entry)
{
	const struct extent *extent = &entry->extent;
	u64 classic = extent->classic + extent->baseline_classic;

	if (!entry->sound || entry->stuck || !extent->baseline_size)
		return false;
	if (find_head(pruning->ledger, entry) != entry)
		return true;
	return !(extent->last_flags & BLOCK_THINNED) &&
	       classic > 2 * classic_allowance(pruning->limits);
}

/* A reader that finds both the draft and what it has absorbed passes over the overlap. */
static int replace(const struct pruning *pruning, const struct thin_job *job)
{
	char path[PATH_MAX];

	if (rename(job->draft, directory_path(job->dir, &job->source->name, path)) ||
	    fsync(pruning->fd))
		return fail_errno("cannot replace %s", path);
	if (job->absorb && unlink(directory_path(job->dir, &job->source[-1].name, path)))
		return fail_errno("cannot remove %s", path);
	return 0;
}

static int thin(const struct pruning *pruning, struct ledger_entry *entry)
{
	struct ledger *ledger = pruning->ledger;
	char draft[PATH_MAX];
	struct thin_job job = {
		.dir = ledger->dir,
		.draft = directory_draft(ledger->dir, draft),
		.source = entry,
		.head = find_head(ledger, entry),
		.finish = entry->extent.last_flags & BLOCK_LAST && !is_same_boot(entry, entry + 1),
		.allowance = classic_allowance(pruning->limits),
	};
	u64 before = ledger->size;
	int err;

	/* Or a long flood would leave a file for each of its segments. */
	job.absorb = job.head < entry - 1 && entry[-1].size <= pruning->limits->size / PRUNE_STEPS;
	unlink(draft);
	err = thin_segment(&job) ?: replace(pruning, &job);
	malloc_trim(0);
	if (err) {
		/* It will go whole, in its turn. */
		entry->stuck = true;
		unlink(draft);
		return 1;
	}
	entry->measured = false;
	err = ledger_update(ledger);
	pruning->evicted->filters += before - MIN(before, ledger->size);
	return err ? err : 1;
}

/* Returns 1 if it has done something, and should be called again. */
static int prune_once(const struct pruning *pruning)
{
	const struct store_limits *limits = pruning->limits;
	struct ledger *ledger = pruning->ledger;
	u64 own_room = limits_own_room(limits, pruning->baseline_size - pruning->baseline_classic);
	u64 room = limits_room(limits, pruning->baseline_size);
	/* A segment exists twice while it is thinned. */
	u64 thin_room = limits_room(limits, 2 * pruning->baseline_size);
	int err = ledger_update(ledger);

	if (err || ledger->entries.count < 2)
		return err;
	if (ledger->size <= MIN(own_room, thin_room) && !count_too_old(pruning))
		return 0;

	ledger_measure(ledger, limits);
	if (count_too_old(pruning))
		return evict(pruning, count_too_old(pruning));
	if (ledger->own_size > own_room && has_second_run(ledger))
		return evict(pruning, count_oldest(ledger));
	for (size_t i = 0; ledger->size > thin_room && i + 1 < ledger->entries.count; i++)
		if (is_worth_thinning(pruning, &ledger->entries.items[i]))
			return thin(pruning, &ledger->entries.items[i]);
	return ledger->size > room ? evict(pruning, count_oldest(ledger)) : 0;
}

int prune(const struct pruning *pruning)
{
	int status;

	/* What made it fail, such as a full disk, may have passed. */
	vector_for_each(entry, &pruning->ledger->entries)
		entry->stuck = false;
	do
		status = prune_once(pruning);
	while (status > 0);
	return status;
}

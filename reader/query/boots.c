// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>

#include "query/boots.h"

struct walk {
	const struct boot_search *search;
	boot_vector *found;  /* latest first */
	struct boot last;    /* that was looked at */
	struct boot nearest; /* the latest that starts by the end of the range, or else the last */
	bool done;
};

/* By its last clocks, since a machine may start with any date and set it later. */
static s64 power_on(const struct timeline *timeline)
{
	const struct textpoke_clocks *clocks = timeline_clocks(timeline, UINT64_MAX);

	return (s64)(clocks->realtime - MAX(clocks->boottime, clocks->perf));
}

static int consider(struct walk *walk, const char *id, const struct timeline *timeline)
{
	const struct boot_search *search = walk->search;
	bool is_first = !*walk->last.id;
	struct boot boot = {
		.start = (s64)timeline_to_realtime(timeline, timeline->first),
		.end = (s64)timeline_to_realtime(timeline, timeline->last),
		.next_start = walk->last.start,
	};

	snprintf(boot.id, sizeof(boot.id), "%s", id);
	if (is_first || walk->nearest.start > search->until)
		walk->nearest = boot;
	walk->last = boot;
	walk->done = power_on(timeline) <= search->since;
	if (boot.start > search->until ||
	    (boot.end < search->since && !(is_first && search->open_ended)))
		return 0;
	return vector_push(walk->found, boot);
}

/* One that has just been pruned is no part of the history. */
static int visit(struct walk *walk, const char *id)
{
	struct timeline timeline;
	int err = timeline_read(&timeline, walk->search->dir, id);

	if (error_code(err) == ENOENT)
		return 0;
	if (err)
		return fail_because(err, "cannot tell when boot %s was; choose one with --boot",
				    id);
	err = timeline.clocks.count ? consider(walk, id, &timeline) : 0;
	timeline_free(&timeline);
	return err;
}

static void reverse(boot_vector *boots)
{
	for (size_t low = 0, high = boots->count; low + 1 < high; low++) {
		struct boot boot = boots->items[low];

		boots->items[low] = boots->items[--high];
		boots->items[high] = boot;
	}
}

int boots_find(const struct boot_search *search, boot_vector *boots)
{
	struct walk walk = { .search = search, .found = boots };
	segment_names names = {};
	const char *id = NULL;
	int err = consider(&walk, search->boot_id, search->timeline);

	if (!err && !walk.done)
		err = directory_list(search->dir, &names);
	for (size_t i = names.count; !err && !walk.done && i--;) {
		const char *next = names.items[i].boot_id;

		if (id && strcmp(id, next) != 0)
			err = visit(&walk, next);
		if (id || !strcmp(next, search->boot_id))
			id = next;
	}
	free(names.items);
	if (!err && !boots->count)
		err = vector_push(boots, walk.nearest);
	reverse(boots);
	return err;
}

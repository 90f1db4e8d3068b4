// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "export/perfdata/pin.h"
#include "export/perfdata/ranges.h"

/*
 * How long before the recording's first record ours come, in nanoseconds.  Not
 * at time 1: Intel PT takes a time from before the TSC's zero for a very late one.
 */
#define LEAD 16

struct pinner {
	struct maps *maps;
	struct changes *changes;
	const struct recording *recording;
	struct regions *lives;	 /* the pinned ones that need our maps; an id is an index */
	struct regions *touched; /* by the recording's KSYMBOLs */
	size_t ksymbol, poke;	 /* the next of each */
};

/* A module that came midway goes without the functions that changed afterwards. */
static int pin(struct pinner *pinner, struct life *life)
{
	const struct changes *changes = pinner->changes;
	const struct stale_site *sites = changes->sites.items;
	int err = maps_create(pinner->maps, life);

	if (err)
		return err;
	for (size_t i = count_leading(j, changes->sites.count, sites[j].addr < life->region.addr);
	     i < changes->sites.count && sites[i].addr < life_end(life); i++)
		if (sites[i].is_unsteady)
			maps_evict(pinner->maps, sites[i].addr, sites[i].addr + sites[i].len);
	maps_fill(pinner->maps, life->region.addr, life_end(life), true);
	return 0;
}

/* Pins each life in the range that has no map, unless it lies in @except, which may be NULL. */
static int pin_range(struct pinner *pinner, u64 addr, u64 end, const struct regions *except)
{
	const struct region *region = first_in(pinner->lives, addr, end);
	int err = 0;

	for (; !err && region && region->addr < end; region = regions_next(region)) {
		struct life *life = &pinner->changes->lives.items[region->id];

		if (!first_in(pinner->maps->regions, region->addr, life_end(life)) &&
		    !(except && first_in(except, region->addr, life_end(life))))
			err = pin(pinner, life);
	}
	return err;
}

/* Where the kernel's own events make maps, ours wait for the end, and take what is free then. */
static int add_steady(struct pinner *pinner, u64 start)
{
	struct additions *additions = pinner->maps->additions;
	int err = 0;

	additions->time = start;
	vector_for_each(ksymbol, &pinner->recording->ksymbols)
		if (!err && ksymbol->time)
			err = add_range(pinner->touched, ksymbol->addr, ksymbol->end);
	if (!err)
		err = pin_range(pinner, 0, UINT64_MAX, pinner->touched);
	vector_for_each(ksymbol, &pinner->recording->ksymbols)
		if (!err && ksymbol->time)
			err = maps_follow(pinner->maps, ksymbol);
	vector_for_each(loss, &pinner->changes->list) {
		additions->time = MAX(additions->time, loss->time);
		add_loss(additions, loss->value);
	}
	additions->time = MAX(additions->time, pinner->recording->last + 1);
	return err ?: pin_range(pinner, 0, UINT64_MAX, NULL);
}

/* Of the next record that would change perf's code, or UINT64_MAX. */
static u64 next_time(const struct pinner *pinner)
{
	const struct recording *recording = pinner->recording;
	u64 time = UINT64_MAX;

	if (pinner->ksymbol < recording->ksymbols.count)
		time = recording->ksymbols.items[pinner->ksymbol].time;
	if (pinner->poke < recording->given.count)
		time = MIN(time, recording->given.items[pinner->poke].time);
	return time;
}

/* Passes the records up to @time, and those that leave no room for ours between.  Returns the end.
 */
static u64 pass_run(struct pinner *pinner, u64 time)
{
	const struct recording *recording = pinner->recording;

	for (u64 next; (next = next_time(pinner)) <= time + 2; time = MAX(time, next)) {
		if (pinner->poke < recording->given.count &&
		    recording->given.items[pinner->poke].time == next)
			pinner->poke++;
		else
			pinner->ksymbol++;
	}
	return time;
}

/* All of each life goes, so that pin_range() brings it back. */
static void clear_range(struct pinner *pinner, u64 addr, u64 end)
{
	const struct region *first = regions_find(pinner->lives, addr);
	const struct region *last = regions_find(pinner->lives, end - 1);

	maps_evict(pinner->maps, first ? first->addr : addr, last ? last->addr + last->size : end);
}

/*
 * Undoes a run of the recording's records just after it: perf decodes a thread's
 * trace when the thread ends, which may be at any time.  Our maps make way just
 * before, as perf misplaces a KSYMBOL that meets one.
 */
static int undo_run(struct pinner *pinner, u64 time)
{
	const struct ksymbol *ksymbols = pinner->recording->ksymbols.items;
	const struct given_poke *pokes = pinner->recording->given.items;
	size_t first_ksymbol = pinner->ksymbol, first_poke = pinner->poke;
	struct maps *maps = pinner->maps;
	u64 end = pass_run(pinner, time);
	bool is_first = !maps->additions->time;
	int err = 0;

	maps->additions->time = time - 1;
	for (size_t i = first_ksymbol; !is_first && i < pinner->ksymbol; i++)
		clear_range(pinner, ksymbols[i].addr, ksymbols[i].end);
	for (size_t i = first_ksymbol; !err && i < pinner->ksymbol; i++)
		err = maps_follow(maps, &ksymbols[i]);

	maps->additions->time = end + 1;
	for (size_t i = first_ksymbol; i < pinner->ksymbol; i++)
		clear_range(pinner, ksymbols[i].addr, ksymbols[i].end);
	for (size_t i = first_poke; i < pinner->poke; i++)
		maps_fill(maps, pokes[i].addr, pokes[i].addr + pokes[i].len,
			  pokes[i].len > TEXTPOKE_SITE_MAX);
	for (size_t i = first_ksymbol; !err && !is_first && i < pinner->ksymbol; i++)
		err = pin_range(pinner, ksymbols[i].addr, ksymbols[i].end, NULL);
	return err;
}

/* The first run is all that an earlier merge put before @start, when we have no maps yet. */
static int add_instant(struct pinner *pinner, u64 start)
{
	const struct recording *recording = pinner->recording;
	int err;

	pinner->ksymbol =
		count_leading(i, recording->ksymbols.count, !recording->ksymbols.items[i].time);
	err = undo_run(pinner, start - 1);
	if (err)
		return err;
	/* perf's own maps of BPF programs may be of others, or have no bytes. */
	vector_for_each(ksymbol, &recording->ksymbols)
		if (!ksymbol->time)
			clear_range(pinner, ksymbol->addr, ksymbol->end);
	err = pin_range(pinner, 0, UINT64_MAX, NULL);
	while (!err && next_time(pinner) != UINT64_MAX)
		err = undo_run(pinner, next_time(pinner));
	return err;
}

int add_pinned(struct maps *maps, struct changes *changes)
{
	const struct recording *recording = maps->additions->recording;
	struct pinner pinner = { .maps = maps, .changes = changes, .recording = recording };
	bool is_instant = changes->frozen == FROZEN_AT;
	u64 start = MAX(recording->first ?: changes->first, 2 * LEAD) - LEAD;
	int err = regions_open(&pinner.lives) ?: regions_open(&pinner.touched);

	vector_for_each(life, &changes->lives)
		if (!err && is_innermost(life) && !life->is_native && (life->born || is_instant))
			err = regions_add(pinner.lives, &life->region);
	if (!err)
		err = is_instant ? add_instant(&pinner, start) : add_steady(&pinner, start);
	regions_close(pinner.lives);
	regions_close(pinner.touched);
	return err;
}

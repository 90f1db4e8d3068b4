// SPDX-License-Identifier: GPL-2.0-only
#include "export/perfdata/freeze.h"
#include "export/perfdata/ranges.h"
#include "model/blank.h"

/* In a set of holders, each region is the last life to have lain there, and its id is an index. */
static struct life *holder_of(struct changes *changes, const struct regions *holders, u64 addr,
			      u64 end)
{
	const struct region *region = first_in(holders, addr, end);

	return region ? &changes->lives.items[region->id] : NULL;
}

static int add_site(struct changes *changes, const struct change *change, bool is_unsteady)
{
	return sites_add(changes, &(struct stale_site){ .addr = change->addr,
							.len = change->len,
							.is_needed = true,
							.is_unsteady = is_unsteady });
}

/*
 * perf keeps its own map of a module.  It loses its copy of the code at the start
 * where the recording has a KSYMBOL, so that is in @announced, and stays too.
 */
static bool is_left(const struct life *life, const struct regions *announced)
{
	return !life->born && (life->region.kind == REGION_KERNEL || is_module(&life->region) ||
			       first_in(announced, life->region.addr, life_end(life)));
}

/* @announced is NULL for one instant, which has nothing but what is pinned. */
static void drop_the_rest(struct changes *changes, const struct regions *announced)
{
	size_t kept = 0;

	vector_for_each(life, &changes->lives) {
		if (!life->is_pinned && !(announced && is_left(life, announced))) {
			life_free(life);
			continue;
		}
		life->region.id = kept;
		life->died = UINT64_MAX;
		changes->lives.items[kept++] = *life;
	}
	changes->lives.count = kept;

	kept = 0;
	vector_for_each(change, &changes->list)
		if (announced && change->type == CHANGE_LOSS)
			changes->list.items[kept++] = *change;
	changes->list.count = kept;
	changes->frozen = announced ? FROZEN_STEADY : FROZEN_AT;
}

/* Unnamed code has no death: it goes when other code takes its place. */
static int displace(struct changes *changes, struct regions *holders, struct life *life)
{
	struct life *before;

	life->is_pinned = true;
	if (!is_innermost(life))
		return 0;
	while ((before = holder_of(changes, holders, life->region.addr, life_end(life)))) {
		before->is_pinned = false;
		regions_del(holders, &before->region);
	}
	return regions_add(holders, &life->region);
}

int freeze_at(struct changes *changes, u64 time)
{
	struct regions *holders;
	int err = regions_open(&holders);

	if (err)
		return err;
	vector_for_each(life, &changes->lives)
		if (!err && !life->born)
			err = displace(changes, holders, life);
	vector_for_each(change, &changes->list) {
		/* perf's copy of the code may be of any time, so each site that ever changes is
		 * set. */
		if (!err && change->type == CHANGE_POKE)
			err = add_site(changes, change, false);
		if (err || change->time > time)
			continue;
		if (change->type == CHANGE_BIRTH)
			err = displace(changes, holders, &changes->lives.items[change->value]);
		else if (change->type == CHANGE_DEATH)
			changes->lives.items[change->value].is_pinned = false;
		else if (has_bytes(change))
			err = apply_change(changes, change);
	}
	regions_close(holders);
	drop_the_rest(changes, NULL);
	return err;
}

/* Numbers the operations: how many stretches have begun by @time. */
static size_t operation_at(const struct changes *changes, u64 time)
{
	return count_leading(i, changes->stretches.count,
			     changes->stretches.items[i].first <= time);
}

/* Code may be unnamed for a moment before its region is known. */
static bool is_forerunner(const struct changes *changes, const struct life *before,
			  const struct life *life)
{
	return before->region.kind == KIND_UNNAMED && before->born &&
	       operation_at(changes, before->born) == operation_at(changes, life->born);
}

/*
 * In perf's copy, the place of a new slot holds zeros, which are instructions.  A decoder
 * that enters one that we leave out would slide into the next, and make up branches there.
 */
static bool is_new_slot(const struct life *life)
{
	return life->born &&
	       (life->region.kind == REGION_INSN_SLOT || life->region.kind == REGION_OPTINSN_SLOT);
}

/* Pins @life unless it shares an address with another, in which case neither is pinned. */
static int take_place(struct changes *changes, struct regions *holders, struct regions *shared,
		      struct life *life)
{
	struct life *before;

	if (!is_innermost(life))
		return 0;
	while ((before = holder_of(changes, holders, life->region.addr, life_end(life)))) {
		if (!is_forerunner(changes, before, life) &&
		    add_range(shared, before->region.addr, life_end(before)))
			return fail_memory();
		before->is_pinned = false;
		regions_del(holders, &before->region);
	}
	life->is_pinned =
		!is_new_slot(life) && !first_in(shared, life->region.addr, life_end(life));
	return regions_add(holders, &life->region);
}

/* A life's code is written by the end of the operation that makes it, and poisoned in its last. */
static int take_bytes(struct changes *changes, const struct change *change, struct life *life)
{
	u64 addr = MAX(change->addr, life->region.addr);
	u64 len = MIN(change->addr + change->len, life_end(life)) - addr;
	const u8 *bytes = new_bytes(changes, change) + (addr - change->addr);
	size_t operation = operation_at(changes, change->time);
	bool is_last = life->died != UINT64_MAX && operation >= operation_at(changes, life->died);

	if (change->time > life->died || (is_last && len > sizeof(u32) && is_blank(bytes, len)))
		return 0;
	if (life->born && operation <= operation_at(changes, life->born))
		return life->is_pinned ? memory_write(changes->code, addr, bytes, len) : 0;
	/* A module has a map for each function, and so loses no more than that. */
	if (!is_module(&life->region))
		life->is_pinned = false;
	return add_site(changes, change, true);
}

static int take_change(struct changes *changes, const struct regions *holders,
		       const struct change *change)
{
	u64 end = change->addr + change->len;
	struct life *life;
	int err = 0;

	for (u64 addr = change->addr; !err && (life = holder_of(changes, holders, addr, end));
	     addr = life_end(life))
		err = take_bytes(changes, change, life);
	return err;
}

int freeze_steady(struct changes *changes, const struct recording *recording)
{
	struct regions *holders = NULL, *shared = NULL, *announced = NULL;
	int err = regions_open(&holders) ?: regions_open(&shared) ?: regions_open(&announced);

	vector_for_each(ksymbol, &recording->ksymbols)
		if (!err)
			err = add_range(announced, ksymbol->addr, ksymbol->end);
	vector_for_each(life, &changes->lives)
		if (!err && !life->born)
			err = take_place(changes, holders, shared, life);
	vector_for_each(life, &changes->lives)
		if (!err && life->born)
			err = take_place(changes, holders, shared, life);
	vector_for_each(change, &changes->list)
		if (!err && has_bytes(change))
			err = take_change(changes, holders, change);
	if (!err)
		drop_the_rest(changes, announced);
	regions_close(holders);
	regions_close(shared);
	regions_close(announced);
	return err;
}

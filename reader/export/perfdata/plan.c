// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "export/perfdata/given.h"
#include "export/perfdata/pin.h"
#include "export/perfdata/plan.h"
#include "export/perfdata/prelude.h"

#define INT3	  0xcc
#define DELAY_MAX (100 * NSEC_PER_MSEC)

struct planner {
	struct maps maps;
	struct changes *changes;
	const struct ksymbol *ksymbols;
	size_t nr_ksymbols, next;
	struct life **waiting; /* for each KSYMBOL, the life that is born but needs it first */
};

/* Makes the map that the twin left a working one, or else makes our own. */
static int claim(struct planner *planner, struct life *life, bool is_filled)
{
	const struct ksymbol *twin = life->twin;
	struct maps *maps = &planner->maps;
	const struct region *map = regions_find(maps->regions, life->region.addr);
	int err;

	if (twin && keeps_twin(life) && map && map->kind == KIND_FOREIGN &&
	    map->addr == twin->addr) {
		struct region foreign = *map;

		regions_del(maps->regions, &foreign);
		foreign.kind = life->region.kind;
		foreign.name = life->region.name;
		err = regions_add(maps->regions, &foreign);
		is_filled |= twin->has_image;
	} else {
		err = maps_create(maps, life);
	}
	if (!is_filled)
		maps_fill(maps, life->region.addr, life_end(life), true);
	return err;
}

/* Equal times keep their order only within a round, so ours come a nanosecond later. */
static int follow_until(struct planner *planner, u64 time)
{
	struct additions *additions = planner->maps.additions;
	int err = 0;

	for (; !err && planner->next < planner->nr_ksymbols; planner->next++) {
		const struct ksymbol *ksymbol = &planner->ksymbols[planner->next];
		struct life *life = planner->waiting[planner->next];

		if (ksymbol->time > time)
			break;
		if (!ksymbol->time)
			continue;
		additions->time = MAX(additions->time, ksymbol->time + 1);
		err = maps_follow(&planner->maps, ksymbol);
		if (!err && life)
			err = claim(planner, life, false);
	}
	return err;
}

static int add_birth(struct planner *planner, struct life *life)
{
	size_t twin = life->twin ? (size_t)(life->twin - planner->ksymbols) : 0;

	if (!is_innermost(life))
		return 0;
	if (!life->twin || twin < planner->next)
		return claim(planner, life, life->is_filled);
	/* A map that outlived its code would swallow the twin. */
	maps_evict(&planner->maps, life->region.addr, life_end(life));
	planner->waiting[twin] = life;
	return 0;
}

static int add_bytes(struct planner *planner, const struct change *change)
{
	const u8 *new = new_bytes(planner->changes, change);
	const u8 *old = change->type == CHANGE_POKE ? new - change->len + change->given : NULL;

	maps_poke(&planner->maps, change->addr + change->given, old, new + change->given,
		  change->len - change->given);
	return apply_change(planner->changes, change);
}

static int add_change(struct planner *planner, const struct change *change)
{
	struct additions *additions = planner->maps.additions;
	struct life *life;

	additions->time = MAX(additions->time, change->time);
	additions->actor = planner->changes->actors.items[change->actor];
	switch (change->type) {
	case CHANGE_BIRTH:
		return add_birth(planner, &planner->changes->lives.items[change->value]);
	case CHANGE_DEATH:
		life = &planner->changes->lives.items[change->value];
		if (is_innermost(life) && !life->is_native)
			maps_evict(&planner->maps, life->region.addr, life_end(life));
		return 0;
	case CHANGE_LOSS:
		add_loss(additions, change->value);
		return 0;
	default:
		return add_bytes(planner, change);
	}
}

/*
 * A single write is stamped before it is made, and until then other CPUs run the
 * old instruction.  Intel PT reports an INT3 without the decoder having to read
 * it, so that byte may safely come late: as late as the next change.
 */
static void delay_breakpoints(struct changes *changes)
{
	vector_for_each(change, &changes->list) {
		u64 latest = change->time + DELAY_MAX;

		if (change->type != CHANGE_POKE || change->len != 1 ||
		    *new_bytes(changes, change) != INT3)
			continue;
		if (change + 1 < changes->list.items + changes->list.count)
			latest = MIN(latest, change[1].time);
		change->time = latest;
	}
}

static int add_timed(struct planner *planner)
{
	const struct recording *recording = planner->maps.additions->recording;
	int err = mark_given(planner->changes, recording);

	if (err)
		return err;
	if (recording->aux_type == AUXTRACE_INTEL_PT)
		delay_breakpoints(planner->changes);
	err = add_prelude(&planner->maps, planner->changes);
	if (err)
		return err;
	vector_for_each(life, &planner->changes->lives)
		if (!life->born && life->twin && life->twin->time)
			planner->waiting[life->twin - planner->ksymbols] = life;
	vector_for_each(change, &planner->changes->list) {
		err = follow_until(planner, change->time) ?: add_change(planner, change);
		if (err)
			return err;
	}
	return follow_until(planner, UINT64_MAX);
}

int add_changes(struct additions *additions, struct changes *changes)
{
	const struct recording *recording = additions->recording;
	struct planner planner = {
		.maps = { .memory = changes->code, .additions = additions },
		.changes = changes,
		.ksymbols = recording->ksymbols.items,
		.nr_ksymbols = recording->ksymbols.count,
		.waiting = calloc(recording->ksymbols.count + 1, sizeof(struct life *)),
	};
	int err;

	if (!planner.waiting)
		return fail_memory();
	err = regions_open(&planner.maps.regions);
	if (err)
		goto out;
	if (changes->frozen)
		err = add_prelude(&planner.maps, changes) ?: add_pinned(&planner.maps, changes);
	else
		err = add_timed(&planner);
	if (err)
		goto out;
	err = additions_finish(additions);
out:
	regions_close(planner.maps.regions);
	free(planner.waiting);
	return err;
}

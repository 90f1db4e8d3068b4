// SPDX-License-Identifier: GPL-2.0-only
/*
 * perf loads kcore when it first needs the kernel, be that the recording's copy,
 * a cached one or the live /proc/kcore.  That replaces its maps by one over all
 * out-of-line code, in which no KSYMBOL works.  It spares only the maps of BPF
 * programs, which it knows by name.  So each range that will be needed gets a
 * placeholder with such a name, a poke forces the load, and the placeholders are
 * removed again, which leaves holes.
 *
 * With kcore loaded, perf also ignores every later MMAP, and so would ignore
 * objects.  It declines kcore if it has a module that the kernel does not list.
 */
#include <stdlib.h>

#include "export/perfdata/prelude.h"
#include "export/perfdata/ranges.h"

#define PLACEHOLDER "bpf_prog_textpoke_placeholder"

#define UNLISTED_ADDR (UINT64_MAX - 2 * MEMORY_PAGE + 1)

/* Room for all that the function tracer changes saves sorting them over and over. */
#define SITES_USUAL (1U << 18)

static const struct kernel_map *mmap_of(const struct recording *recording, const struct life *life)
{
	vector_for_each(module, &recording->modules)
		if (module->addr - life->region.addr < life->region.size)
			return module;
	return NULL;
}

/*
 * A module that perf knows from the start keeps its map, its name and its debug
 * information, unless other code takes its place.  So do all in a recording
 * that maps no module, as one made under kptr_restrict.
 */
static void find_native(struct changes *changes, const struct recording *recording,
			const struct regions *reused)
{
	vector_for_each(life, &changes->lives) {
		if (life->region.kind == REGION_KERNEL)
			life->is_native = true;
		else if (is_module(&life->region) && !life->born)
			life->is_native = next_in(reused, life->region.addr) >= life_end(life) &&
					  (!recording->modules.count || mmap_of(recording, life));
	}
}

/* Collects the ranges in which maps will come and go. */
static int find_needed(struct changes *changes, const struct recording *recording,
		       struct regions *needed)
{
	int err = 0;

	vector_for_each(life, &changes->lives)
		if (!err && life->born && is_innermost(life))
			err = add_range(needed, life->region.addr, life_end(life));
	vector_for_each(ksymbol, &recording->ksymbols)
		if (!err)
			err = add_range(needed, ksymbol->addr, ksymbol->end);
	find_native(changes, recording, needed);
	vector_for_each(life, &changes->lives)
		if (!err && !life->born && is_innermost(life) && !life->is_native)
			err = add_range(needed, life->region.addr, life_end(life));
	return err;
}

/*
 * Since Linux 6.4 a module's text lies apart from its data, but perf maps their
 * sum from the start of the text, over whatever follows.
 */
static int fit_module(struct maps *maps, const struct changes *changes,
		      const struct kernel_map *module, const struct regions *needed)
{
	u64 next = next_in(needed, module->addr);

	/* kcore would have replaced the maps; without it, they must not overlap each other. */
	vector_for_each(other, &maps->additions->recording->modules)
		if (changes->has_objects && other->addr > module->addr)
			next = MIN(next, other->addr);
	if (next >= module->end)
		return 0;
	if (next > module->addr && module->offset)
		return add_edit(maps->additions, module->offset + offsetof(struct mmap_record, len),
				sizeof(u64), next - module->addr);
	add_ksymbol(maps->additions, module->addr, module->end - module->addr, "replaced",
		    PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
	return 0;
}

static bool is_kept(const struct life *life)
{
	return !life->born && keeps_twin(life) && !life->twin->time && life->twin->is_program;
}

/* Leaves perf no map in the needed ranges, but for the programs whose code it has. */
static int clear_needed(struct maps *maps, struct changes *changes, const struct regions *needed)
{
	const struct recording *recording = maps->additions->recording;
	int err = 0;

	vector_for_each(module, &recording->modules) {
		err = fit_module(maps, changes, module, needed);
		if (err)
			return err;
	}
	vector_for_each(life, &changes->lives) {
		if (life->is_native)
			err = maps_note(maps, life->region.addr, life_end(life), REGION_KERNEL);
		else if (is_kept(life))
			err = maps_note(maps, life->twin->addr, life->twin->end, life->region.kind);
		if (err)
			return err;
	}
	vector_for_each(ksymbol, &recording->ksymbols) {
		if (ksymbol->time || regions_find(maps->regions, ksymbol->addr))
			continue;
		err = maps_follow(maps, ksymbol);
		if (err)
			return err;
		if (!ksymbol->is_program)
			maps_evict(maps, ksymbol->addr, ksymbol->addr + 1);
	}
	return 0;
}

static void add_placeholders(struct maps *maps, const struct regions *needed, u16 flags)
{
	for (u64 addr = next_in(needed, 0), end; addr != UINT64_MAX; addr = next_in(needed, end)) {
		end = addr;
		regions_next_hole(needed, &end);
		for (u64 next; addr < end; addr = next) {
			next = regions_next_hole(maps->regions, &addr);
			if (addr < end)
				add_ksymbol(maps->additions, addr, MIN(next, end) - addr,
					    PLACEHOLDER, flags);
		}
	}
}

/* Having no time, this poke also marks the recording as merged. */
static void force_load(struct maps *maps, u64 stext)
{
	u8 byte = 0;

	add_poke(maps->additions, stext, &byte, &byte, memory_read(maps->memory, stext, &byte, 1));
}

static void load_with_holes(struct maps *maps, u64 stext, const struct regions *needed)
{
	add_placeholders(maps, needed, 0);
	force_load(maps, stext);
	add_placeholders(maps, needed, PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

/* A build id that comes before perf has read a file makes it read ours from the cache instead. */
static int load_with_objects(struct maps *maps, const struct changes *changes)
{
	struct additions *additions = maps->additions;

	add_mmap(additions, UNLISTED_ADDR, MEMORY_PAGE,
		 &(struct object){ .name = UNLISTED_MODULE });
	if (changes->kernel.name) {
		/* perf would try to uncompress ours, if the name said so. */
		vector_for_each(offset, &additions->recording->suffixes)
			if (add_edit(additions, *offset, 1, '\0'))
				return fail_memory();
		add_build_id(additions, &changes->kernel);
	}
	vector_for_each(life, &changes->lives)
		if (life->object.replaces)
			add_build_id(additions, &life->object);
	force_load(maps, changes->identity.stext);
	add_ksymbol(additions, UNLISTED_ADDR, MEMORY_PAGE, UNLISTED_MODULE,
		    PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
	return 0;
}

/* A copy made with --kcore is from before the kernel's own events begin to matter. */
static int restore_sites(struct maps *maps, struct changes *changes)
{
	const struct recording *recording = maps->additions->recording;
	int err = vector_reserve(&changes->sites, MIN(changes->list.count, SITES_USUAL));

	vector_for_each(change, &changes->list)
		if (!err && change->type == CHANGE_POKE && !(recording->has_kcore && change->given))
			err = sites_add(changes, &(struct stale_site){ .addr = change->addr,
								       .len = change->len,
								       .is_needed = true });
	sites_fold(changes);
	vector_for_each(site, &changes->sites) {
		const struct region *map = regions_find(maps->regions, site->addr);

		if ((site->is_needed || site->sum) && !site->is_unsteady && map &&
		    map->kind == REGION_KERNEL)
			maps_fill(maps, site->addr, site->addr + site->len, false);
	}
	return err;
}

/* Else perf would decode by the kernel as it is that day, or by the vendor's unpatched files. */
static void restore_all(struct maps *maps, const struct changes *changes)
{
	vector_for_each(life, &changes->lives)
		if (life->is_native)
			maps_fill(maps, life->region.addr, life_end(life), true);
}

static int create_maps(struct maps *maps, struct changes *changes)
{
	vector_for_each(life, &changes->lives) {
		int err;

		/* A twin that comes later brings its life with it. */
		if (life->born || life->is_native || !is_innermost(life) || is_kept(life) ||
		    (life->twin && life->twin->time))
			continue;
		err = maps_create(maps, life);
		if (err)
			return err;
		maps_fill(maps, life->region.addr, life_end(life), true);
	}
	return 0;
}

int add_prelude(struct maps *maps, struct changes *changes)
{
	const struct recording *recording = maps->additions->recording;
	struct regions *needed;
	int err = regions_open(&needed);

	if (err)
		return err;
	err = find_needed(changes, recording, needed) ?: clear_needed(maps, changes, needed);
	if (err)
		goto out;
	if (changes->has_objects)
		err = load_with_objects(maps, changes);
	else
		load_with_holes(maps, changes->identity.stext, needed);
	if (err)
		goto out;

	if (lacks_code(recording))
		restore_all(maps, changes);
	err = restore_sites(maps, changes);
	/* For one instant, the maps come after all that an earlier merge has made. */
	if (!err && changes->frozen != FROZEN_AT)
		err = create_maps(maps, changes);
out:
	regions_close(needed);
	return err;
}

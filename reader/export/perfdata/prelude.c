// SPDX-License-Identifier: GPL-2.0-only
/*
 * perf loads kcore when it first needs the kernel, be that the recording's copy,
 * a cached one or the live /proc/kcore.  That replaces its maps by one over all
 * out-of-line code, in which no KSYMBOL works.  It spares only the maps of BPF
 * programs, which it knows by name.  So each range that will be needed gets a
 * placeholder with such a name, a poke forces the load, and the placeholders are
 * removed again, which leaves holes.
 */
#include <stdlib.h>

#include "export/perfdata/prelude.h"
#include "model/blank.h"

#define PLACEHOLDER "bpf_prog_textpoke_placeholder"

/* Room for all that the function tracer changes saves sorting them over and over. */
#define SITES_USUAL (1U << 18)

/* Unnamed code is found in steps of this size, and is never as large as a module. */
#define STEP	    64
#define UNNAMED_MAX (256U << 10)

/* In these sets, regions are mere ranges, and overlap freely. */
static int add_range(struct regions *set, u64 addr, u64 end)
{
	return regions_add(set, &(struct region){ .addr = addr, .size = end - addr });
}

/* The first address in the set that is @addr or later, or UINT64_MAX. */
static u64 next_in(const struct regions *set, u64 addr)
{
	return regions_find(set, addr) ? addr : regions_next_hole(set, &addr);
}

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

static bool is_unused(const struct memory *memory, u64 addr, u64 end)
{
	u8 bytes[STEP];

	return is_blank(bytes, memory_read(memory, addr, bytes, MIN(STEP, end - addr)));
}

struct search {
	struct changes *changes;
	struct regions *named; /* at the start */
	struct regions *edges; /* where a later region starts or ends */
	const char *pool;
};

/* In pieces, so that what comes later displaces no more than it covers. */
static int add_unnamed(struct search *search, u64 addr, u64 end)
{
	int err = 0;

	for (u64 next; !err && addr < end; addr = next) {
		next = MIN(next_in(search->edges, addr + 1), end);
		err = lives_add(
			search->changes,
			&(struct region){ addr, next - addr, KIND_UNNAMED, 0, search->pool }, 0);
	}
	return err;
}

static int search_range(struct search *search, u64 addr, u64 end)
{
	int err = 0;

	while (!err && addr < end) {
		u64 start = addr;
		bool unused;

		do {
			unused = is_unused(search->changes->code, addr, end);
			addr += MIN(STEP, end - addr);
		} while (!unused && addr < end);
		if ((!unused || addr - start > STEP) && addr - start <= UNNAMED_MAX)
			err = add_unnamed(search, start, addr);
	}
	return err;
}

static int search_pool(struct search *search, struct region pool)
{
	u64 end = pool.addr + pool.size;

	if (!memory_page(search->changes->code, pool.addr - pool.addr % MEMORY_PAGE))
		return 0;
	search->pool = pool.name;
	for (u64 addr = pool.addr, next; addr < end; addr = next) {
		int err;

		next = regions_next_hole(search->named, &addr);
		err = search_range(search, addr, MIN(next, end));
		if (err)
			return err;
	}
	return add_range(search->named, pool.addr, end);
}

/* Filters and slots older than the journal may be known only as bytes in a pool. */
static int find_unnamed(struct changes *changes, const struct recording *recording)
{
	struct search search = { .changes = changes };
	int err = regions_open(&search.named) ?: regions_open(&search.edges);

	vector_for_each(life, &changes->lives) {
		if (!err && life->born)
			err = add_range(search.edges, life->region.addr, life->region.addr + 1) ?:
				      add_range(search.edges, life_end(life), life_end(life) + 1);
		else if (!err && life->region.kind != REGION_POOL)
			err = add_range(search.named, life->region.addr, life_end(life));
	}
	vector_for_each(ksymbol, &recording->ksymbols)
		if (!err && !ksymbol->time && ksymbol->is_program)
			err = add_range(search.named, ksymbol->addr, ksymbol->end);
	/* Pools nest too, and the inner has the better name. */
	for (size_t i = changes->lives.count; !err && i--;)
		if (!changes->lives.items[i].born &&
		    changes->lives.items[i].region.kind == REGION_POOL)
			err = search_pool(&search, changes->lives.items[i].region);
	regions_close(search.named);
	regions_close(search.edges);
	return err;
}

/*
 * Since Linux 6.4 a module's text lies apart from its data, but perf maps their
 * sum from the start of the text, over whatever follows.
 */
static int fit_module(struct maps *maps, const struct kernel_map *module,
		      const struct regions *needed)
{
	u64 next = next_in(needed, module->addr);
	struct trim trim = { module->offset, next - module->addr };

	if (next >= module->end)
		return 0;
	if (trim.len && trim.offset)
		return vector_push(&maps->additions->trims, trim);
	add_ksymbol(maps->additions, module->addr, module->end - module->addr, "replaced",
		    PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
	return 0;
}

static bool is_kept(const struct life *life)
{
	return !life->born && life->twin && !life->twin->time && life->twin->is_program &&
	       life->twin->holds_bytes;
}

/* Leaves perf no map in the needed ranges, but for the programs whose code it has. */
static int clear_needed(struct maps *maps, struct changes *changes, const struct regions *needed)
{
	const struct recording *recording = maps->additions->recording;
	int err = 0;

	vector_for_each(module, &recording->modules) {
		err = fit_module(maps, module, needed);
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

/* A copy made with --kcore is from before the kernel's own events begin to matter. */
static int restore_sites(struct maps *maps, struct changes *changes)
{
	bool has_kcore = maps->additions->recording->has_kcore;
	int err = vector_reserve(&changes->sites, MIN(changes->list.count, SITES_USUAL));

	vector_for_each(change, &changes->list)
		if (!err && change->type == CHANGE_POKE && !(has_kcore && change->given))
			err = sites_add(changes,
					&(struct stale_site){ change->addr, 0, change->len, true });
	sites_fold(changes);
	vector_for_each(site, &changes->sites) {
		const struct region *map = regions_find(maps->regions, site->addr);

		if ((site->is_needed || site->sum) && map && map->kind == REGION_KERNEL)
			maps_fill(maps, site->addr, site->addr + site->len, false);
	}
	return err;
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
	err = find_unnamed(changes, recording) ?: find_needed(changes, recording, needed);
	if (err)
		goto out;
	err = clear_needed(maps, changes, needed);
	if (err)
		goto out;

	add_placeholders(maps, needed, 0);
	force_load(maps, changes->identity.stext);
	add_placeholders(maps, needed, PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
	err = restore_sites(maps, changes) ?: create_maps(maps, changes);
out:
	regions_close(needed);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "export/perfdata/maps.h"
#include "export/perfdata/ranges.h"

int maps_note(struct maps *maps, u64 addr, u64 end, enum region_kind kind)
{
	return regions_add(maps->regions,
			   &(struct region){ addr, end - addr, kind, 0, "replaced" });
}

int maps_follow(struct maps *maps, const struct ksymbol *ksymbol)
{
	const struct region *map = regions_find(maps->regions, ksymbol->addr), *next;

	if (ksymbol->unregisters && map && map->kind != REGION_KERNEL)
		regions_del(maps->regions, map);
	if (ksymbol->unregisters || map)
		return 0;
	next = first_in(maps->regions, ksymbol->addr, ksymbol->end);
	return maps_note(maps, ksymbol->addr, next ? next->addr : ksymbol->end, KIND_FOREIGN);
}

/* From the top down, which is quick for perf's array of maps. */
void maps_evict(struct maps *maps, u64 addr, u64 end)
{
	const struct region *first = first_in(maps->regions, addr, end), *stop, *below;

	if (!first)
		return;
	stop = regions_prev(first);
	for (const struct region *map = regions_before(maps->regions, end); map != stop;
	     map = below) {
		below = regions_prev(map);
		if (map->kind == REGION_KERNEL)
			continue;
		add_ksymbol(maps->additions, map->addr, map->size, map->name,
			    PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
		regions_del(maps->regions, map);
	}
}

static int create(struct maps *maps, const struct life *life, u64 addr, u64 end, const char *name)
{
	if (addr == end)
		return 0;
	add_ksymbol(maps->additions, addr, end - addr, name, 0);
	return regions_add(maps->regions,
			   &(struct region){ addr, end - addr, life->region.kind, 0, name });
}

/* Of several names for one address, the last is used: a global one, if there is any. */
static int compare_functions(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->addr, b->addr) ?: COMPARE(b->type, a->type) ?: strcmp(b->name, a->name);
}

int maps_create(struct maps *maps, struct life *life)
{
	const char *name = life->region.name;
	u64 addr = life->region.addr;
	char own[256];

	maps_evict(maps, addr, life_end(life));
	/* perf lines a map up with its file only when it first reads that. */
	if (life->object.name && !life->is_mapped) {
		life->is_mapped = true;
		add_mmap(maps->additions, addr, life->region.size, &life->object);
		return regions_add(maps->regions, &life->region);
	}

	/* By these two names perf knows maps that have no bytes, and can be given none. */
	if (!strncmp(name, "bpf_trampoline_", 15) || !strncmp(name, "bpf_dispatcher_", 15))
		snprintf(own, sizeof(own), "jit-%s", name);
	else
		snprintf(own, sizeof(own), is_module(&life->region) ? "[%s]" : "%s", name);
	name = own;

	vector_sort(&life->functions, compare_functions);
	vector_for_each(function, &life->functions) {
		int err = create(maps, life, addr, function->addr, name);

		if (err)
			return err;
		addr = function->addr;
		name = function->name;
	}
	return create(maps, life, addr, life_end(life), name);
}

/*
 * Outside the maps that we know lie the fill of pools and code that has no name
 * yet, which perf could not use; and sites, which perf may yet find in kcore.
 */
void maps_poke(struct maps *maps, u64 addr, const u8 *old, const u8 *new, size_t len)
{
	bool is_site = old && len <= TEXTPOKE_SITE_MAX;

	for (size_t done = 0, size; done < len; done += size) {
		u64 at = addr + done;
		const struct region *map = regions_find(maps->regions, at);
		u64 end = map ? map->addr + map->size : regions_next_hole(maps->regions, &at);

		size = MIN(len - done, end - at) ?: len - done;
		if (is_site || (map && map->kind != KIND_FOREIGN))
			add_poke(maps->additions, at, old ? old + done : NULL, new + done, size);
	}
}

void maps_fill(struct maps *maps, u64 addr, u64 end, bool fresh)
{
	u64 page = addr - addr % MEMORY_PAGE;
	const u8 *bytes;

	while (addr < end && (bytes = memory_next_page(maps->memory, &page)) && page < end) {
		size_t skip = MAX(addr, page) - page, len = MIN(MEMORY_PAGE, end - page) - skip;

		maps_poke(maps, page + skip, fresh ? NULL : bytes + skip, bytes + skip, len);
		addr = page + skip + len;
		page = addr;
	}
}

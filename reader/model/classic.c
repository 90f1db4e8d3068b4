// SPDX-License-Identifier: GPL-2.0-only
#include "model/classic.h"
#include "model/memory.h"

bool is_classic_region(const struct region *region)
{
	if (region->kind == REGION_POOL)
		return !region->name || !*region->name || !strcmp(region->name, POOL_NAME);
	return region->kind == REGION_BPF_JIT;
}

bool is_classic_byte(const struct regions *regions, u64 addr)
{
	const struct region *region = regions_find(regions, addr);

	return !region || is_classic_region(region);
}

bool is_classic_page(const struct regions *regions, u64 addr)
{
	u64 page = addr - addr % MEMORY_PAGE;
	const struct region *region = regions_from(regions, page);

	for (; region && region->addr - page < MEMORY_PAGE; region = regions_next(region))
		if (!is_classic_region(region))
			return false;
	return is_classic_byte(regions, page);
}

/* A resync writes whole pages, or runs of bytes that may start just before a region. */
static bool is_classic_poke(const struct regions *regions, const struct event *event,
			    const struct poke *poke)
{
	if (event->mechanism != TEXTPOKE_RESYNC)
		return is_classic_byte(regions, poke->addr);
	for (u64 done = 0; done < poke->addr % MEMORY_PAGE + poke->len; done += MEMORY_PAGE)
		if (!is_classic_page(regions, poke->addr + done))
			return false;
	return true;
}

bool is_classic_change(const struct regions *regions, const struct event *event)
{
	if (!event_changes(event) || !may_be_classic(event))
		return false;
	if (event->type != EVENT_POKES)
		return is_classic_region(&event->region);
	for (size_t i = 0; i < event->pokes.count; i++)
		if (!is_classic_poke(regions, event, &event->pokes.items[i]))
			return false;
	return true;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "model/regions.h"

#define REGIONS_MAX 262144U

struct regions {
	VECTOR(struct region) list;
	/* For each, the greatest end up to and with it: a search backwards stops there. */
	VECTOR(u64) reach;
};

int regions_open(struct regions **regions)
{
	*regions = calloc(1, sizeof(**regions));
	return *regions ? 0 : fail_memory();
}

void regions_close(struct regions *regions)
{
	if (!regions)
		return;
	vector_for_each(region, &regions->list)
		free((char *)region->name);
	free(regions->list.items);
	free(regions->reach.items);
	free(regions);
}

/* Kinds are numbered from the outside in. */
static int compare(const struct region *a, const struct region *b)
{
	return COMPARE(a->addr, b->addr) ?: COMPARE(b->size, a->size) ?: COMPARE(a->kind, b->kind);
}

/* How many sort before @key, or equal it. */
static size_t count_up_to(const struct regions *regions, const struct region *key)
{
	return count_leading(i, regions->list.count, compare(&regions->list.items[i], key) <= 0);
}

static size_t count_started(const struct regions *regions, u64 addr)
{
	return count_leading(i, regions->list.count, regions->list.items[i].addr <= addr);
}

static void update_reach(struct regions *regions, size_t from)
{
	u64 reach = from ? regions->reach.items[from - 1] : 0;

	regions->reach.count = regions->list.count;
	for (size_t i = from; i < regions->list.count; i++) {
		reach = MAX(reach, regions->list.items[i].addr + regions->list.items[i].size);
		regions->reach.items[i] = reach;
	}
}

int regions_add(struct regions *regions, const struct region *region)
{
	struct region copy = *region, *slot;
	size_t i;

	if (regions->list.count == REGIONS_MAX)
		return fail(E2BIG, "there are more than %u regions of code, which is the limit",
			    REGIONS_MAX);
	copy.name = strdup(region->name ?: "");
	if (!copy.name || vector_reserve(&regions->list, 1) || vector_reserve(&regions->reach, 1)) {
		free((char *)copy.name);
		return fail_memory();
	}
	regions_del(regions, &copy);
	i = count_up_to(regions, &copy);
	slot = &regions->list.items[i];
	memmove(slot + 1, slot, (regions->list.count++ - i) * sizeof(*slot));
	*slot = copy;
	update_reach(regions, i);
	return 0;
}

const struct region *regions_get(const struct regions *regions, const struct region *region)
{
	size_t i = count_up_to(regions, region);

	return i && !compare(&regions->list.items[i - 1], region) ? &regions->list.items[i - 1] :
								    NULL;
}

void regions_del(struct regions *regions, const struct region *region)
{
	struct region *slot = (struct region *)regions_get(regions, region);
	size_t i;

	if (!slot)
		return;
	i = slot - regions->list.items;
	free((char *)slot->name);
	memmove(slot, slot + 1, (--regions->list.count - i) * sizeof(*slot));
	update_reach(regions, i);
}

const struct region *regions_find(const struct regions *regions, u64 addr)
{
	for (size_t i = count_started(regions, addr); i-- && regions->reach.items[i] > addr;)
		if (addr - regions->list.items[i].addr < regions->list.items[i].size)
			return &regions->list.items[i];
	return NULL;
}

u64 regions_next_hole(const struct regions *regions, u64 *addr)
{
	size_t i;

	while ((i = count_started(regions, *addr)) && regions->reach.items[i - 1] > *addr)
		*addr = regions->reach.items[i - 1];
	return i < regions->list.count ? regions->list.items[i].addr : UINT64_MAX;
}

const struct region *regions_list(const struct regions *regions, size_t *count)
{
	*count = regions->list.count;
	return regions->list.items;
}

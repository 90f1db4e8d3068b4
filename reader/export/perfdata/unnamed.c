// SPDX-License-Identifier: GPL-2.0-only
#include "export/perfdata/ranges.h"
#include "export/perfdata/unnamed.h"
#include "model/blank.h"

/* Unnamed code is found in steps of this size, and is never as large as a module. */
#define STEP	    64
#define UNNAMED_MAX (256U << 10)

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

int find_unnamed(struct changes *changes, const struct recording *recording)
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

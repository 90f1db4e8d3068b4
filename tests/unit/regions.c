// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "model/regions.h"
#include "unit.h"

#define SPACE 400

/* The naive model: what regions_get() returned for each key, with the keys in order. */
#define SIZES 12
#define KINDS 2
#define KEYS  (SPACE * SIZES * KINDS)
static const struct region *held[KEYS];

static struct region key_at(int i)
{
	u64 size = SIZES - 1 - i / KINDS % SIZES;

	return (struct region){ i / KINDS / SIZES, size * (size + 1) / 2, REGION_POOL + i % KINDS,
				0, "" };
}

static const struct region *naive_find(u64 addr)
{
	for (int i = KEYS; i--;)
		if (held[i] && addr - held[i]->addr < held[i]->size)
			return held[i];
	return NULL;
}

static const struct region *naive_from(u64 addr)
{
	for (int i = 0; i < KEYS; i++)
		if (held[i] && held[i]->addr >= addr)
			return held[i];
	return NULL;
}

static void assert_order(const struct regions *regions, u64 addr)
{
	const struct region *next = regions_first(regions), *last = NULL, *before = NULL;
	size_t count = 0;

	for (int i = 0; i < KEYS; i++) {
		if (!held[i])
			continue;
		expect(next == held[i] && regions_prev(next) == last, "key %d is out of order", i);
		if (next->addr < addr)
			before = next;
		last = next;
		next = regions_next(next);
		count++;
	}
	expect(!next && regions_last(regions) == last, "the list ends wrongly");
	expect(regions_count(regions) == count, "the count is wrong");
	expect(regions_before(regions, addr) == before, "wrong region before %" PRIu64, addr);
}

static void assert_searches(const struct regions *regions, u64 addr)
{
	u64 hole = addr, found = addr, end = regions_next_hole(regions, &found);
	const struct region *holder, *after;

	expect(regions_find(regions, addr) == naive_find(addr), "wrong region at %" PRIu64, addr);
	expect(regions_from(regions, addr) == naive_from(addr), "wrong region from %" PRIu64, addr);
	while ((holder = naive_find(hole)))
		hole = holder->addr + holder->size;
	after = naive_from(hole + 1);
	expect(found == hole && end == (after ? after->addr : UINT64_MAX),
	       "wrong hole after %" PRIu64, addr);
}

START_TEST(agrees_with_a_naive_model)
{
	struct regions *regions;
	u64 seed = _i;

	assert_ok(regions_open(&regions));
	for (u32 step = 0; step < 1500; step++) {
		const struct region *victim = naive_from(random_below(&seed, SPACE));
		u64 addr = random_below(&seed, SPACE + 50);
		int i = random_below(&seed, KEYS);
		struct region key = key_at(i);

		/* It fills and drains by turns. */
		if (random_below(&seed, 10) < (step / 250 % 2 ? 2U : 8U)) {
			key.id = step;
			assert_ok(regions_add(regions, &key));
			held[i] = regions_get(regions, &key);
			expect(held[i] && held[i]->id == step, "step %u added nothing", step);
		} else if (victim) {
			for (i = 0; held[i] != victim;)
				i++;
			key = *victim;
			regions_del(regions, victim);
			held[i] = NULL;
			expect(!regions_get(regions, &key), "step %u deleted nothing", step);
		}
		assert_order(regions, addr);
		assert_searches(regions, addr);
	}
	regions_close(regions);
}
END_TEST

/* In this order, a sorted array or an unbalanced tree would take hours. */
START_TEST(fills_to_its_limit_from_the_top)
{
	struct region region = { .size = 1 };
	struct regions *regions;

	assert_ok(regions_open(&regions));
	for (region.addr = REGIONS_MAX; region.addr; region.addr--)
		assert_ok(regions_add(regions, &region));
	assert_fails(regions_add(regions, &region), "which is the limit");
	assert_ok(regions_add(regions, regions_first(regions)));
	ck_assert_uint_eq(regions_count(regions), REGIONS_MAX);
	regions_close(regions);
}
END_TEST

UNIT_SUITE(regions)
{
	tcase_add_loop_test(tests, agrees_with_a_naive_model, 0, 4);
	tcase_add_test(tests, fills_to_its_limit_from_the_top);
}

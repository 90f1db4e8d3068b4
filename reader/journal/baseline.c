// SPDX-License-Identifier: GPL-2.0-only
#include <zstd.h>

#include "journal/baseline.h"
#include "journal/format.h"
#include "model/blank.h"
#include "model/classic.h"

/* Bytes of a file, roughly. */
#define REGION_COST	8
#define BLANK_PAGE_COST 2

struct baseline {
	struct writer *writer;
	const struct regions *regions;
	bool thinned;
	bool in_classic; /* the last pages were */
};

static u64 page_cost(ZSTD_CCtx *zstd, const u8 *page)
{
	u8 packed[MEMORY_PAGE];
	size_t size;

	if (is_blank(page, MEMORY_PAGE))
		return BLANK_PAGE_COST;
	size = ZSTD_compressCCtx(zstd, packed, sizeof(packed), page, MEMORY_PAGE, -1);
	return ZSTD_isError(size) ? MEMORY_PAGE : size;
}

static int is_over_budget(const struct state *state, u64 budget)
{
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	const u8 *page;
	u64 cost = 0;

	if (!zstd)
		return fail_memory();
	regions_for_each(region, state->regions)
		cost += is_classic_region(region) ? REGION_COST : 0;
	for (u64 addr = 0; cost <= budget && (page = memory_next_page(state->memory, &addr));) {
		if (is_classic_page(state->regions, addr))
			cost += page_cost(zstd, page);
		if (ckd_add(&addr, addr, MEMORY_PAGE))
			break;
	}
	ZSTD_freeCCtx(zstd);
	return cost > budget;
}

static int put(const struct baseline *baseline, const struct event *event, bool classic)
{
	if (!classic)
		return writer_put(baseline->writer, event);
	return baseline->thinned ? 0 : writer_put_classic(baseline->writer, event);
}

/* A state describes its code as one run of whole pages an event. */
static int put_pages(struct baseline *baseline, const struct event *whole)
{
	const struct poke *all = whole->pokes.items;
	struct event event = *whole;
	struct poke run;
	int err = 0;

	event.pokes.items = &run;
	for (u32 done = 0; !err && done < all->len; done += run.len) {
		bool classic = is_classic_page(baseline->regions, all->addr + done);

		run = (struct poke){ all->addr + done, MEMORY_PAGE, NULL, all->new + done };
		while (done + run.len < all->len &&
		       is_classic_page(baseline->regions, run.addr + run.len) == classic)
			run.len += MEMORY_PAGE;
		/* Filters are charged by the block. */
		if (classic != baseline->in_classic && !baseline->thinned)
			err = writer_flush(baseline->writer, false);
		baseline->in_classic = classic;
		if (!err)
			err = put(baseline, &event, classic);
	}
	return err;
}

static int put_event(const struct event *event, void *baseline)
{
	if (event->type == EVENT_POKES)
		return put_pages(baseline, event);
	return put(baseline, event,
		   event->type == EVENT_REGION_ADD && is_classic_region(&event->region));
}

int baseline_write(struct writer *writer, const struct state *state, u64 budget)
{
	struct baseline baseline = { .writer = writer, .regions = state->regions };
	struct event mark =
		stamped(EVENT_THINNED, &(struct stamp){ state->seq, state->time, state->op });
	int err = is_over_budget(state, budget);

	if (err < 0)
		return err;
	if (!err)
		return state_describe(state, put_event, &baseline);

	baseline.thinned = mark.thinned = mark.baseline = true;
	writer_set_thinned(writer, true);
	err = state_describe(state, put_event, &baseline) ?: writer_put(writer, &mark);
	return err ? err : 1;
}

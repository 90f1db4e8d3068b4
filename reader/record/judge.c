// SPDX-License-Identifier: GPL-2.0-only
#include "model/blank.h"
#include "model/classic.h"
#include "record/difference.h"
#include "record/judge.h"

struct judge {
	const struct state *history;
	const struct ranges *ranges;
	bool taps_left;
	u64 now;
	struct verdict *verdict;

	/* The pages with findings, as they should be; and those that should not be at all. */
	struct memory *mended, *foreign;
};

/* The history's page, or NULL.  What it has left out of that is taken to be as it was found. */
static const u8 *replayed_page(const struct judge *judge, u64 addr, u8 buffer[MEMORY_PAGE])
{
	const struct state *history = judge->history;
	const u8 *page = memory_page(history->memory, addr), *found;

	if (!history->thinned)
		return page;
	found = memory_page(judge->verdict->found, addr);
	if (is_classic_page(history->regions, addr))
		return found;
	if (!page || !found || !memcmp(page, found, MEMORY_PAGE))
		return page;
	for (size_t i = 0; i < MEMORY_PAGE; i++)
		buffer[i] = state_is_thinned_at(history, addr + i) ? found[i] : page[i];
	return buffer;
}

static int mend_byte(struct judge *judge, u64 addr, u8 byte)
{
	u64 start = addr - addr % MEMORY_PAGE;
	u8 buffer[MEMORY_PAGE];
	int err = 0;

	if (!memory_page(judge->mended, start)) {
		const u8 *page = replayed_page(judge, start, buffer);

		err = page ? memory_write(judge->mended, start, page, MEMORY_PAGE) : 0;
	}
	memory_patch(judge->mended, addr, &byte, 1);
	return err;
}

/* The bytes between those that differ may have been patched since. */
static int mend(struct judge *judge, const struct finding *finding)
{
	u64 addr = finding->addr;
	int err = 0;

	if (finding->expected) {
		for (u64 i = 0; !err && i < finding->len; i++)
			if (finding->expected[i] != finding->found[i])
				err = mend_byte(judge, addr + i, finding->expected[i]);
		return err;
	}
	for (; !err && memory_next_page(judge->verdict->found, &addr) &&
	       addr - finding->addr < finding->len;
	     addr += MEMORY_PAGE)
		err = memory_write(judge->foreign, addr, "", 1);
	return err;
}

/* Their sites are restored, and their trampoline is freed and perhaps poisoned. */
static bool is_leaving_of_taps(const struct judge *judge, const struct finding *finding,
			       const u8 *page)
{
	const struct region *region;

	if (!judge->taps_left)
		return false;
	vector_for_each(site, &judge->ranges->taps)
		if (finding->addr >= site->addr &&
		    finding->addr + finding->len <= site->addr + site->size)
			return true;
	region = regions_find(judge->history->regions, finding->addr);
	return region && region->kind == REGION_TRAMPOLINE && repeats_every(1, page, MEMORY_PAGE);
}

static int add(const struct judge *judge, finding_vector *list, struct finding finding)
{
	const struct finding *known = findings_overlap(&judge->history->findings, &finding);

	finding.time = known ? known->time : judge->now;
	finding.good = known ? known->good : judge->history->verified_at;
	return findings_add(list, &finding);
}

/* Unknown pages that follow each other make one finding. */
static int add_unknown_page(const struct judge *judge, finding_vector *list, u64 addr)
{
	struct finding *last = list->count ? &list->items[list->count - 1] : NULL;

	if (!last || last->expected || last->addr + last->len != addr)
		return add(judge, list, (struct finding){ .addr = addr, .len = MEMORY_PAGE });
	last->len += MEMORY_PAGE;
	return 0;
}

static int add_differences(const struct judge *judge, finding_vector *list, u64 addr,
			   const u8 *expected, const u8 *found)
{
	size_t start = 0, len;
	int err = 0;

	if (!expected)
		return add_unknown_page(judge, list, addr);
	for (; !err && (len = next_difference(expected, found, MEMORY_PAGE, &start));
	     start += len) {
		struct finding finding = {
			addr + start, len, expected + start, found + start, 0, 0
		};

		if (!is_leaving_of_taps(judge, &finding, found))
			err = add(judge, list, finding);
	}
	return err;
}

static int judge_page(const struct judge *judge, u64 addr)
{
	struct verdict *verdict = judge->verdict;
	const u8 *found = memory_page(verdict->found, addr);
	u8 buffer[MEMORY_PAGE];
	const u8 *replayed = replayed_page(judge, addr, buffer);
	const u8 *good = memory_page(judge->mended, addr) ?: replayed;

	if (!found)
		return 0;
	if (replayed == found)
		verdict->unchecked += MEMORY_PAGE;
	else
		verdict->size += MEMORY_PAGE;
	if (memory_page(judge->foreign, addr))
		good = NULL;
	if (good && good == replayed && !memcmp(good, found, MEMORY_PAGE))
		return 0;
	return add_differences(judge, &verdict->findings, addr, good, found) ?:
		       add_differences(judge, &verdict->news, addr, replayed, found);
}

int judge(const struct state *history, const struct ranges *ranges, bool taps_left, u64 now,
	  struct verdict *verdict)
{
	struct judge judge = { history, ranges, taps_left, now, verdict, NULL, NULL };
	int err = memory_open(&judge.mended) ?: memory_open(&judge.foreign);

	/* Where two cover a byte, the earlier knows what it should be. */
	for (size_t i = history->findings.count; !err && i--;)
		err = mend(&judge, &history->findings.items[i]);
	vector_for_each(run, &ranges->pages)
		for (u64 at = 0; !err && at < run->size; at += MEMORY_PAGE)
			err = judge_page(&judge, run->addr + at);
	memory_close(judge.mended);
	memory_close(judge.foreign);
	return err;
}

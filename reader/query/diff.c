// SPDX-License-Identifier: GPL-2.0-only
#include <sys/stat.h>

#include "model/classic.h"
#include "query/diff.h"

static int mark(struct memory *marks, u64 addr, u64 size)
{
	static u8 ones[POKE_MAX];

	if (!ones[0])
		memset(ones, 1, sizeof(ones));
	return memory_write(marks, addr, ones, MIN(size, sizeof(ones)));
}

static int mark_authors(const struct event *event, void *context)
{
	struct diff *diff = context;
	u8 chosen = filter_event(diff->filter, event);
	int err = 0;

	if (!event_changes(event))
		return 0;
	if (event->type != EVENT_POKES)
		return memory_write(diff->mapped, event->region.addr, &chosen, 1);
	for (size_t i = 0; chosen && !err && i < event->pokes.count; i++)
		err = mark(diff->written, event->pokes.items[i].addr, event->pokes.items[i].len);
	return err;
}

static int mark_vacated(const struct event *event, void *vacated)
{
	if (event->type != EVENT_REGION_DEL)
		return 0;
	return mark(vacated, event->region.addr, event->region.size);
}

static bool is_marked(const struct memory *marks, u64 addr)
{
	u8 value = !marks;

	if (marks)
		memory_read(marks, addr, &value, 1);
	return value;
}

static int replay_vacating(struct diff *diff, struct replay *replay)
{
	return memory_open(&diff->vacated) ?:
		       replay_observe(replay, diff->until, mark_vacated, diff->vacated);
}

static int replay_to_end(struct diff *diff, struct replay *replay)
{
	const struct filter *filter = diff->filter;
	struct stat st;
	int err;

	if (filter->mechanisms || filter->pids.count || filter->comms.count) {
		err = memory_open(&diff->written) ?: memory_open(&diff->mapped);
		if (err)
			return err;
		return replay_observe(replay, diff->until, mark_authors, diff);
	}
	if (stat(diff->path, &st) || !S_ISDIR(st.st_mode))
		return replay_vacating(diff, replay);

	/* Only a new replay can start from a later segment.  Two states at once are enough. */
	err = state_reset(replay_state(replay)) ?:
						  replay_open(&diff->later, diff->path, diff->boot,
							      STATE_MEMORY | STATE_SYMBOLS);
	if (err)
		return err;
	diff->after = replay_state(diff->later);
	return replay_advance(diff->later, diff->until);
}

static int find_own(struct diff *diff, struct replay *replay)
{
	const struct timeline *timeline;

	return replay_timeline(replay, &timeline) ?:
		       own_changes_find(&diff->own, diff->path, diff->boot, timeline, diff->since,
					diff->until);
}

int diff_replay(struct diff *diff, struct replay *replay)
{
	int err;

	diff->after = replay_state(replay);
	err = replay_advance(replay, diff->since) ?: state_copy(&diff->before, diff->after);
	if (!err && filter_hides_own(diff->filter))
		err = find_own(diff, replay);
	if (err)
		return err;
	return replay_to_end(diff, replay);
}

void diff_free(struct diff *diff)
{
	memory_close(diff->written);
	memory_close(diff->mapped);
	memory_close(diff->vacated);
	own_changes_free(&diff->own);
	replay_close(diff->later);
	state_free(&diff->before);
}

static bool has_region(const struct state *state, const struct region *region)
{
	const struct region *same = regions_get(state->regions, region);

	return same && same->id == region->id && !strcmp(same->name, region->name);
}

bool diff_is_thinned(const struct diff *diff)
{
	return diff->before.thinned || diff->after->thinned;
}

/* Those of @from that @to lacks. */
static int report_regions(const struct diff *diff, const struct state *from, const struct state *to,
			  region_change_sink *sink, void *context)
{
	regions_for_each(region, from->regions) {
		int err;

		if (has_region(to, region) || !filter_region(diff->filter, region) ||
		    !is_marked(diff->mapped, region->addr) || is_own_region(&diff->own, region) ||
		    (diff_is_thinned(diff) && is_classic_region(region)))
			continue;
		err = sink(region, from == diff->after, context);
		if (err)
			return err;
	}
	return 0;
}

int diff_regions(const struct diff *diff, region_change_sink *sink, void *context)
{
	return report_regions(diff, &diff->before, diff->after, sink, context) ?:
		       report_regions(diff, diff->after, &diff->before, sink, context);
}

/* A region that came or went has been listed, and its bytes need not be. */
static bool is_lasting(const struct diff *diff, u64 addr)
{
	const struct region *old = regions_find(diff->before.regions, addr);
	const struct region *new = regions_find(diff->after->regions, addr);

	if (diff_is_thinned(diff) && is_classic_byte(diff->after->regions, addr))
		return false;
	return old && new && has_region(diff->after, old) && has_region(&diff->before, new);
}

static int find_vacated(struct diff *diff)
{
	struct replay *replay;
	int err = replay_open(&replay, diff->path, diff->boot, 0);

	if (err)
		return err;
	err = replay_advance(replay, diff->since) ?: replay_vacating(diff, replay);
	replay_close(replay);
	return err;
}

/* Returns 1 for what a slot or a program that came and went has left behind in its pool. */
static int is_leftover(struct diff *diff, u64 addr)
{
	if (regions_find(diff->after->regions, addr)->kind != REGION_POOL)
		return 0;
	if (!diff->vacated) {
		int err = find_vacated(diff);

		if (err)
			return err;
	}
	return is_marked(diff->vacated, addr);
}

struct search {
	struct diff *diff;
	difference_sink *sink;
	void *context;
	u64 done; /* the end of the last difference, which may lie in the next page */
};

static int sift_difference(const struct difference *difference, void *context)
{
	struct search *search = context;
	struct diff *diff = search->diff;
	u64 addr = difference->addr, first = 0;
	int leftover;

	while (first + 1 < difference->len && difference->old[first] == difference->new[first])
		first++;
	if (addr + first < search->done || !is_lasting(diff, addr + first) ||
	    !is_marked(diff->written, addr + first) ||
	    !filter_site(diff->filter, diff->after, addr) ||
	    is_own_difference(&diff->own, difference))
		return 0;
	leftover = is_leftover(diff, addr + first);
	if (leftover)
		return MIN(leftover, 0);
	search->done = addr + difference->len;
	return search->sink(difference, search->context);
}

/* Whether all of a page has passed from one region to another, as from module to module. */
static bool changed_hands(const struct diff *diff, u64 page)
{
	const struct region *region = regions_find(diff->after->regions, page);

	return region && region->addr + region->size - page >= MEMORY_PAGE &&
	       !has_region(&diff->before, region);
}

int diff_sites(struct diff *diff, difference_sink *sink, void *context)
{
	struct difference page = { .len = MEMORY_PAGE, .before = &diff->before };
	struct search search = { diff, sink, context, 0 };
	int err = 0;

	while (!err && (page.new = memory_next_page(diff->after->memory, &page.addr))) {
		page.old = memory_page(diff->before.memory, page.addr);
		if (page.old && memcmp(page.old, page.new, MEMORY_PAGE) != 0 &&
		    !changed_hands(diff, page.addr))
			err = compare_code(diff->disasm, diff->after, &page, sift_difference,
					   &search);
		page.addr += MEMORY_PAGE;
		if (!page.addr)
			break;
	}
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "model/blank.h"
#include "record/difference.h"
#include "record/resync.h"
#include "target/kallsyms.h"

/* Any user can make regions.  Past this, those that only we remember go back to their pool. */
#define REMEMBERED_MAX (REGIONS_MAX / 4 * 3)

struct resync {
	const struct state *journal;
	struct state *kernel;
	struct reattach reattach;
	struct regions *kept; /* those of the journal's that stay */
	struct event model, own_model;
	event_sink *sink;
	void *context;
};

/* Whether both states have the same bytes there, and those are not what freeing leaves. */
static bool holds_same_code(const struct resync *resync, const struct region *region)
{
	u8 old[MEMORY_PAGE], new[MEMORY_PAGE];
	bool blank = true;

	for (u64 done = 0; done < region->size; done += MEMORY_PAGE) {
		size_t len = MIN(region->size - done, MEMORY_PAGE);

		if (memory_read(resync->journal->memory, region->addr + done, old, len) != len ||
		    memory_read(resync->kernel->memory, region->addr + done, new, len) != len ||
		    memcmp(old, new, len) != 0)
			return false;
		blank = blank && is_blank(new, len);
	}
	return !blank;
}

/* Whether the journal may know more of @region than the kernel can be asked.  @same may be NULL. */
static bool is_known_only_when_made(const struct region *region, const struct region *same)
{
	if (region->kind == REGION_TRAMPOLINE)
		return same && !strcmp(same->name, TRAMPOLINE_NAME);
	return region->kind == REGION_INSN_SLOT || region->kind == REGION_OPTINSN_SLOT ||
	       region->kind == REGION_BPF_JIT || region->kind == REGION_BPF_IMAGE;
}

/* The survey guesses at sizes that it is not told, and calls what it cannot name a pool. */
static bool is_guess_at(const struct region *guess, const struct region *region)
{
	if (!guess || guess->addr != region->addr)
		return false;
	if (guess->size == region->size)
		return guess->kind == REGION_POOL;
	return guess->kind == region->kind;
}

static int keep_name(struct resync *resync, const struct region *region)
{
	struct state *kernel = resync->kernel;
	const struct region *guess = regions_find(kernel->regions, region->addr);
	bool replaces = is_guess_at(guess, region);
	int err;

	if (!is_known_only_when_made(region, regions_get(kernel->regions, region)) ||
	    regions_count(kernel->regions) >= REMEMBERED_MAX || !holds_same_code(resync, region))
		return 0;
	err = state_add_region(kernel, region);
	if (!err && replaces)
		state_del_region(kernel, guess);
	return err;
}

static int is_unknown_symbol(const struct definition *symbol, void *journal)
{
	const struct symbols *symbols = ((const struct state *)journal)->symbols;
	struct definition known;

	/* The first release left these out. */
	if (!strncmp(symbol->name, PR_DEBUG_PREFIX, strlen(PR_DEBUG_PREFIX)))
		return false;
	return !symbols_before(symbols, symbol->module, symbol->addr, &known) ||
	       known.addr != symbol->addr;
}

/* Addresses are soon reused, and another build of a module has the same name. */
static bool still_exists(const struct resync *resync, const struct region *region)
{
	const struct region *same = regions_get(resync->kernel->regions, region);

	if (!same || region->kind == REGION_POOL)
		return same;
	if (strcmp(same->name, region->name) != 0 ||
	    (same->id && region->id && same->id != region->id))
		return false;
	return region->kind != REGION_MODULE ||
	       !symbols_each(resync->kernel->symbols, region->name, is_unknown_symbol,
			     (void *)resync->journal);
}

static int send_region(struct resync *resync, enum event_type type, const struct region *region)
{
	const struct state *state = type == EVENT_REGION_ADD ? resync->kernel : resync->journal;
	struct event event = reattach_made_region(&resync->reattach, state, region) ?
				     resync->own_model :
				     resync->model;

	event.type = type;
	event.region = *region;
	return resync->sink(&event, resync->context);
}

/* With @old NULL it is fresh code. */
static int send_poke(struct resync *resync, u64 addr, const u8 *old, const u8 *new, size_t len)
{
	bool own = reattach_wrote(&resync->reattach, resync->kernel, addr, len);
	struct event event = own ? resync->own_model : resync->model;
	struct poke poke = { addr, (u32)len, old, new };

	event.type = EVENT_POKES;
	event.pokes.items = &poke;
	event.pokes.count = 1;
	return resync->sink(&event, resync->context);
}

/* Replay forgets a page when the last region on it goes. */
static int remove_regions(struct resync *resync)
{
	const struct regions *regions = resync->journal->regions;
	const struct region *region;
	int err = 0;

	for (region = regions_first(regions); !err && region; region = regions_next(region))
		err = keep_name(resync, region);
	for (region = regions_last(regions); !err && region; region = regions_prev(region)) {
		if (still_exists(resync, region))
			err = regions_add(resync->kept, region);
		else
			err = send_region(resync, EVENT_REGION_DEL, region);
	}
	return err;
}

static int add_regions(struct resync *resync)
{
	const struct region *region = regions_first(resync->kernel->regions);
	int err = 0;

	for (; !err && region; region = regions_next(region)) {
		if (regions_get(resync->kept, region))
			continue;
		err = send_region(resync, EVENT_REGION_ADD, region);
		if (!err && region->kind == REGION_MODULE)
			err = state_describe_symbols(resync->kernel, region->name, &resync->model,
						     resync->sink, resync->context);
	}
	return err;
}

static int send_differences(struct resync *resync, u64 addr, const u8 *old, const u8 *new)
{
	size_t start = 0, len;
	int err = 0;

	while (!err && (len = next_difference(old, new, MEMORY_PAGE, &start))) {
		err = send_poke(resync, addr + start, old + start, new + start, len);
		start += len;
	}
	return err;
}

static int send_code(struct resync *resync)
{
	const u8 *new;
	int err = 0;

	for (u64 addr = 0; !err && (new = memory_next_page(resync->kernel->memory, &addr));
	     addr += MEMORY_PAGE) {
		const struct region *kept = regions_find(resync->kept, addr);
		const u8 *old = kept ? memory_page(resync->journal->memory, addr) : NULL;

		if (!old)
			err = send_poke(resync, addr, NULL, new, MEMORY_PAGE);
		else if (memcmp(old, new, MEMORY_PAGE) != 0)
			err = send_differences(resync, addr, old, new);
		if (addr + MEMORY_PAGE < addr)
			break;
	}
	return err;
}

int resync(const struct state *journal, struct state *kernel, const struct taps *taps,
	   event_sink *sink, void *context)
{
	struct resync resync = {
		.journal = journal, .kernel = kernel, .sink = sink, .context = context
	};
	int err = regions_open(&resync.kept);

	resync.model = (struct event){
		.seq = kernel->seq,
		.time = kernel->time,
		.op = MAX(kernel->op, journal->op) + 1,
		.mechanism = TEXTPOKE_RESYNC,
	};
	resync.own_model = resync.model;
	resync.own_model.op++;
	resync.own_model.cause = OWN_CAUSE;
	state_advance(kernel, 0, 0, resync.own_model.op);

	reattach_init(&resync.reattach, taps, journal, kernel);
	err = err ?: remove_regions(&resync);
	err = err ?: add_regions(&resync);
	err = err ?: send_code(&resync);
	regions_close(resync.kept);
	return err;
}

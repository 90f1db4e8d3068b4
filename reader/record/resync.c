// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "record/difference.h"
#include "record/resync.h"

struct resync {
	const struct state *journal;
	struct state *kernel;
	struct state rebuilt; /* the journal's regions, as our events leave them */
	struct event model;
	event_sink *sink;
	void *context;
};

static bool has_region(const struct state *state, const struct region *region)
{
	const struct region *same = regions_get(state->regions, region);

	return same && (same->kind == REGION_POOL || same->kind == REGION_TRAMPOLINE ||
			!strcmp(same->name, region->name));
}

static bool is_unchanged(const struct resync *resync, const struct region *region)
{
	u8 old[MEMORY_PAGE], new[MEMORY_PAGE];

	for (u64 done = 0; done < region->size; done += MEMORY_PAGE) {
		size_t len = MIN(region->size - done, MEMORY_PAGE);

		if (memory_read(resync->journal->memory, region->addr + done, old, len) != len ||
		    memory_read(resync->kernel->memory, region->addr + done, new, len) != len ||
		    memcmp(old, new, len) != 0)
			return false;
	}
	return true;
}

/* The kernel cannot be asked about these. */
static bool is_known_only_when_made(const struct region *region)
{
	return region->kind == REGION_INSN_SLOT || region->kind == REGION_OPTINSN_SLOT ||
	       region->kind == REGION_BPF_JIT || region->kind == REGION_BPF_IMAGE;
}

static int keep_name(struct resync *resync, const struct region *region)
{
	const struct region *guess = regions_find(resync->kernel->regions, region->addr);

	if (!is_known_only_when_made(region) || has_region(resync->kernel, region) ||
	    !is_unchanged(resync, region))
		return 0;
	if (guess && guess->addr == region->addr &&
	    (guess->kind == region->kind ||
	     (guess->kind == REGION_POOL && guess->size == region->size)))
		regions_del(resync->kernel->regions, guess);
	return regions_add(resync->kernel->regions, region);
}

static int send_region(struct resync *resync, enum event_type type, const struct region *region)
{
	struct event event = resync->model;

	event.type = type;
	event.region = *region;
	return resync->sink(&event, resync->context);
}

/* With @old NULL it is fresh code. */
static int send_poke(struct resync *resync, u64 addr, const u8 *old, const u8 *new, size_t len)
{
	struct poke poke = { addr, (u32)len, old, new };
	struct event event = resync->model;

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
		if (has_region(resync->kernel, region))
			err = regions_add(resync->rebuilt.regions, region);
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
		if (has_region(&resync->rebuilt, region))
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
		const struct region *kept = regions_find(resync->rebuilt.regions, addr);
		const u8 *old = kept ? memory_page(resync->journal->memory, addr) : NULL;

		if (!old)
			err = send_poke(resync, addr, NULL, new, MEMORY_PAGE);
		else if (memcmp(old, new, MEMORY_PAGE) != 0)
			err = send_differences(resync, addr, old, new);
	}
	return err;
}

int resync(const struct state *journal, struct state *kernel, event_sink *sink, void *context)
{
	struct resync resync = {
		.journal = journal, .kernel = kernel, .sink = sink, .context = context
	};
	int err = state_init(&resync.rebuilt, 0);

	kernel->op = MAX(kernel->op, journal->op) + 1;
	resync.model = (struct event){
		.seq = kernel->seq,
		.time = kernel->time,
		.op = kernel->op,
		.mechanism = TEXTPOKE_RESYNC,
	};
	err = err ?: remove_regions(&resync);
	err = err ?: add_regions(&resync);
	err = err ?: send_code(&resync);
	state_free(&resync.rebuilt);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "model/blank.h"
#include "record/difference.h"
#include "record/verify.h"
#include "target/identity.h"
#include "target/kcore.h"

/*
 * Some kernels refill a freed page before any hook hears of it, so a finding
 * counts only if it is there each time that we look.
 */
#define LOOKS 3

struct verifier {
	int device;
	struct kcore *kcore;
	struct replay *replay;
	struct state *state;
	verify_wait *wait;
	void *context;
	bool growing;
	u64 gaps; /* that have opened so far */
};

void verdict_free(struct verdict *verdict)
{
	free(verdict->findings.items);
	memory_close(verdict->found);
	*verdict = (struct verdict){ 0 };
}

static int lay_over(struct memory *copy, const struct event *event)
{
	int err = 0;

	for (size_t i = 0; !err && i < event->pokes.count; i++) {
		const struct poke *poke = &event->pokes.items[i];

		err = memory_write(copy, poke->addr, poke->new, poke->len);
	}
	return err;
}

/*
 * Replays up to the barrier's end, and on until any gap has closed.  What may
 * have happened while @copy was taken is laid over that too.
 */
static int replay_to(struct verifier *verifier, const struct textpoke_barrier *barrier,
		     struct memory *copy)
{
	const struct state *state = verifier->state;
	const struct event *event;

	for (;;) {
		int result = replay_peek(verifier->replay, &event);
		bool there = !state->in_gap && (result > 0 ? event->seq > barrier->started :
							     state->seq >= barrier->started);

		if (result < 0 || (there && verifier->growing))
			return MIN(result, 0);
		if (!result && !verifier->growing)
			return 0;
		if (!result) {
			verifier->growing = journal_is_growing(replay_journal(verifier->replay));
			result = verifier->wait(verifier->context);
		} else {
			verifier->gaps +=
				event->type == EVENT_LOST || event->type == EVENT_RESYNCED;
			if (copy && event->type == EVENT_POKES && event->seq > barrier->settled)
				result = lay_over(copy, event);
			result = result < 0 ? result : replay_next(verifier->replay, &event);
		}
		if (result < 0)
			return result;
	}
}

/*
 * When a recording ends our own hooks go, and nothing is left to record that:
 * their sites are restored, and their trampoline is freed and perhaps poisoned.
 */
static bool is_our_leaving(const struct verifier *verifier, const struct ranges *ranges,
			   const struct finding *finding, const u8 *page)
{
	const struct region *region = regions_find(verifier->state->regions, finding->addr);

	if (verifier->growing)
		return false;
	for (size_t i = 0; i < ranges->count; i++) {
		const struct textpoke_region *site = &ranges->items[i].region;

		if (site->kind == TEXTPOKE_KIND_HOOK && finding->addr >= site->addr &&
		    finding->addr + finding->len <= site->addr + site->size)
			return true;
	}
	return region && region->kind == REGION_TRAMPOLINE && repeats_every(1, page, MEMORY_PAGE);
}

/* Unknown pages that follow each other make one finding. */
static int add_unknown_page(struct verdict *verdict, u64 addr)
{
	vector_for_each(run, &verdict->findings) {
		if (!run->expected && run->addr + run->len == addr) {
			run->len += MEMORY_PAGE;
			return 0;
		}
	}
	return vector_push(&verdict->findings,
			   (struct finding){ .addr = addr, .len = MEMORY_PAGE });
}

static int compare_page(const struct verifier *verifier, const struct ranges *ranges, u64 addr,
			struct verdict *verdict)
{
	const u8 *expected = memory_page(verifier->state->memory, addr);
	const u8 *found = memory_page(verdict->found, addr);
	size_t start = 0, len;
	int err = 0;

	if (!found)
		return 0;
	verdict->size += MEMORY_PAGE;
	if (!expected)
		return add_unknown_page(verdict, addr);
	if (!memcmp(expected, found, MEMORY_PAGE))
		return 0;
	for (; !err && (len = next_difference(expected, found, MEMORY_PAGE, &start));
	     start += len) {
		struct finding finding = {
			addr + start, len, expected + start, found + start, 0, 0
		};

		if (!is_our_leaving(verifier, ranges, &finding, found))
			err = vector_push(&verdict->findings, finding);
	}
	return err;
}

/* Of the pages that were executable both before the copy and after it. */
static int compare(const struct verifier *verifier, const struct ranges *ranges,
		   struct verdict *verdict)
{
	int err = 0;

	for (size_t i = 0; i < ranges->count; i++) {
		const struct textpoke_region *run = &ranges->items[i].region;

		if (!is_run_of_pages(&ranges->items[i]))
			continue;
		for (u64 at = 0; !err && at < run->size; at += MEMORY_PAGE)
			err = compare_page(verifier, ranges, run->addr + at, verdict);
	}
	return err;
}

static int copy_and_compare(struct verifier *verifier, struct verdict *verdict)
{
	struct ranges before = { 0 }, after = { 0 };
	struct textpoke_barrier first, second;
	int err = memory_open(&verdict->found);

	err = err ?: device_barrier(verifier->device, &first);
	err = err ?: device_ranges(verifier->device, &before);
	err = err ?: kcore_copy(verifier->kcore, &before, verdict->found);
	err = err ?: device_ranges(verifier->device, &after);
	err = err ?: device_barrier(verifier->device, &second);
	if (!err) {
		second.settled = first.settled;
		err = replay_to(verifier, &second, verdict->found);
	}
	err = err ?: compare(verifier, &after, verdict);
	free(before.items);
	free(after.items);
	return err;
}

/* A look that met a gap proves nothing. */
static int look(struct verifier *verifier, struct verdict *verdict)
{
	u64 gaps;
	int err;

	do {
		gaps = verifier->gaps;
		verdict_free(verdict);
		err = copy_and_compare(verifier, verdict);
		if (!err && verifier->growing && gaps != verifier->gaps)
			err = verifier->wait(verifier->context);
	} while (!err && verifier->growing && gaps != verifier->gaps);
	return err;
}

static void keep_common(struct verdict *verdict, const struct verdict *earlier)
{
	const struct finding *old = earlier->findings.items, *end = old + earlier->findings.count;
	size_t kept = 0;

	vector_for_each(finding, &verdict->findings) {
		while (old < end && old->addr + old->len <= finding->addr)
			old++;
		if (old < end && old->addr < finding->addr + finding->len)
			verdict->findings.items[kept++] = *finding;
	}
	verdict->findings.count = kept;
}

static int check_boot(const struct identity *recorded)
{
	struct identity running;
	int err = identity_of_kernel(&running);

	if (err || !strcmp(running.boot_id, recorded->boot_id))
		return err;
	return fail(EINVAL, "this journal is of another boot or machine, "
			    "so it cannot be compared with the running kernel");
}

/* What is stamped before now was numbered before the first barrier. */
static int skip_history(struct verifier *verifier)
{
	struct textpoke_clocks now;
	int err = device_clocks(verifier->device, &now);

	return err ?: replay_advance(verifier->replay, now.perf);
}

int verify(int device, struct replay *replay, verify_wait *wait, void *context,
	   struct verdict *verdict)
{
	struct verifier verifier = {
		.device = device,
		.replay = replay,
		.state = replay_state(replay),
		.wait = wait,
		.context = context,
		.growing = journal_is_growing(replay_journal(replay)),
	};
	int err = check_boot(replay_identity(replay)) ?: kcore_open(&verifier.kcore);

	*verdict = (struct verdict){ 0 };
	err = err ?: skip_history(&verifier);
	err = err ?: look(&verifier, verdict);
	for (int i = 1; !err && i < LOOKS && verdict->findings.count; i++) {
		struct verdict earlier = *verdict;

		*verdict = (struct verdict){ 0 };
		err = look(&verifier, verdict);
		keep_common(verdict, &earlier);
		verdict_free(&earlier);
	}
	kcore_close(verifier.kcore);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <unistd.h>

#include "record/live.h"
#include "record/snapshot.h"
#include "record/translate.h"
#include "target/abi.h"

/* Lets the caller flush, and look for signals, while patching never stops. */
#define DRAIN_MAX 16384

/* Keeps a state in step with the records, and passes on their events. */
struct follower {
	struct translator *translator;
	struct state *state;
	event_sink *sink; /* may be NULL */
	void *context;
	int count;
};

struct live {
	struct target *target;
	const struct arch *arch;
	struct live_options options;
	struct translator *translator;
	struct state state;
	range_vector taps;
	bool behind; /* the last drain left records */

	/*
	 * Records in a snapshot's window go to both states.  Only the old one knows
	 * some of the regions that they end, and only the new one others.
	 */
	struct snapshot *snapshot;
	struct follower overlay;
};

int live_open(struct live **result, struct target *target, const struct live_options *options)
{
	struct live *live = calloc(1, sizeof(*live));
	int err;

	if (!live)
		return fail_memory();
	live->target = target;
	live->arch = arch_find(target->identity.machine);
	live->options = *options;
	err = state_init(&live->state, STATE_SYMBOLS);
	err = err ?: translator_open(&live->translator, live->arch, options->stacks);
	err = err ?: target->ops->subscribe(target, options->buffer_size, options->stacks);
	if (err) {
		live_close(live);
		return err;
	}
	*result = live;
	return 0;
}

void live_close(struct live *live)
{
	if (!live)
		return;
	translator_close(live->translator);
	state_free(&live->state);
	free(live->taps.items);
	free(live);
}

struct state *live_state(struct live *live)
{
	return &live->state;
}

const range_vector *live_taps(const struct live *live)
{
	return &live->taps;
}

static int send(struct follower *follower, const struct event *event)
{
	follower->count++;
	return follower->sink ? follower->sink(event, follower->context) : 0;
}

static int give_up_on(struct follower *follower, const struct textpoke_record *record)
{
	struct event event = {
		.type = EVENT_LOST,
		.seq = record->seq,
		.time = record->time,
		.lost = { .since = MAX(record->time, 1) - 1, .reason = LOST_UNUSABLE },
	};

	if (follower->state->in_gap)
		return 0;
	return send(follower, &event) ?: state_apply(follower->state, &event);
}

/* Fails only if the sink does. */
static int follow(struct follower *follower, const struct textpoke_record *record)
{
	struct event event;
	int found, err;

	if (translator_feed(follower->translator, record))
		return give_up_on(follower, record);
	while ((found = translator_next(follower->translator, follower->state, &event)) > 0) {
		/* What would take a replay past a limit must not reach a journal. */
		bool adds = event.type == EVENT_REGION_ADD || event.type == EVENT_SYMBOLS;

		if (adds && state_apply(follower->state, &event))
			return give_up_on(follower, record);
		err = send(follower, &event);
		if (err)
			return err;
		if (!adds && state_apply(follower->state, &event))
			return give_up_on(follower, record);
	}
	return found ? give_up_on(follower, record) : 0;
}

static void hear(const struct live *live, const struct textpoke_record *record)
{
	struct task sender = abi_task(record);

	if (live->options.listener && abi_is_whole(record))
		live->options.listener(abi_body(record), &sender, live->options.context);
}

/* Passes on what is there, up to the record numbered @limit.  Returns how many events. */
static int pass_on(struct live *live, u64 limit, event_sink *sink, void *context)
{
	struct follower follower = { live->translator, &live->state, sink, context, 0 };
	struct target *target = live->target;
	const struct textpoke_record *record;
	int status = 0;

	/* Our owner may have numbered operations of its own, or changed the regions. */
	translator_follow(live->translator, &live->state);
	while (!status && target->ops->seq(target) < limit) {
		status = target->ops->next(target, &record);
		if (status <= 0)
			break;
		if (record->type == TEXTPOKE_MESSAGE)
			hear(live, record);
		if (live->snapshot && snapshot_needs(live->snapshot, record->seq))
			follow(&live->overlay, record);
		status = follow(&follower, record);
	}
	state_advance(&live->state, target->ops->seq(target), 0, 0);
	return status ? status : follower.count;
}

int live_drain(struct live *live, event_sink *sink, void *context)
{
	struct target *target = live->target;
	u64 limit = target->ops->seq(target) + DRAIN_MAX;
	int count = pass_on(live, limit, sink, context);

	live->behind = target->ops->seq(target) >= limit;
	return count;
}

/* A record that has its number is in a ring, or lost, within microseconds. */
static int reach(struct live *live, u64 seq, event_sink *sink, void *context)
{
	for (;;) {
		int count = pass_on(live, seq, sink, context);

		if (count < 0)
			return count;
		if (live->target->ops->seq(live->target) >= seq)
			return 0;
		usleep(100);
	}
}

int live_catch_up(struct live *live, event_sink *sink, void *context)
{
	struct target *target = live->target;
	struct textpoke_barrier barrier;
	struct textpoke_clocks now;
	int err = target->ops->clocks(target, &now) ?: target->ops->barrier(target, &barrier);

	err = err ?: reach(live, barrier.started, sink, context);
	if (err)
		return err;
	state_advance(&live->state, 0, now.perf, 0);
	return 0;
}

static int lay_over(struct live *live, struct snapshot *snapshot, event_sink *sink, void *context)
{
	int err;

	live->overlay = (struct follower){ .state = &snapshot->state };
	err = translator_open(&live->overlay.translator, live->arch, false);
	if (err)
		return err;
	live->snapshot = snapshot;
	err = reach(live, snapshot->end, sink, context);
	live->snapshot = NULL;
	translator_close(live->overlay.translator);
	return err;
}

int live_snapshot(struct live *live, event_sink *sink, void *context)
{
	struct snapshot snapshot;
	/* Empty rings have the most room for the window, and hold no old loss to spoil it. */
	int err = live_catch_up(live, sink, context);

	if (err)
		return err;
	err = snapshot_take(&snapshot, live->target, STATE_MEMORY | STATE_SYMBOLS, NULL) ?:
		      lay_over(live, &snapshot, sink, context);
	if (!err) {
		state_supersede(&live->state, &snapshot.state);
		SWAP(live->taps, snapshot.ranges.taps);
	}
	snapshot_free(&snapshot);
	return err;
}

bool live_wait(struct live *live, enum wake wake, int fd, int ms)
{
	return live->target->ops->wait(live->target, wake, fd, live->behind ? 0 : ms);
}

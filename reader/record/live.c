// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/live.h"
#include "record/survey.h"
#include "record/translate.h"
#include "target/device.h"
#include "target/identity.h"
#include "target/rings.h"

/* Lets the caller flush, and look for signals, while patching never stops. */
#define DRAIN_MAX 16384

struct live {
	struct source source;
	int device;
	struct rings *rings;
	struct translator *translator;
	struct state state;
	struct event last; /* not yet applied, if pending */
	bool pending;
	bool behind; /* the last drain left records */
	u64 limit;   /* no record after this number is taken */
};

static int next_event(struct source *source, struct event *event)
{
	struct live *live = container_of(source, struct live, source);
	const struct textpoke_record *record;
	int result = live->pending ? state_apply(&live->state, &live->last) : 0;

	while (!result) {
		result = translator_next(live->translator, &live->state, &live->last);
		if (result)
			break;
		live->state.seq = rings_seq(live->rings);
		if (live->state.seq >= live->limit)
			break;
		result = rings_next(live->rings, &record);
		if (result <= 0)
			break;
		result = translator_feed(live->translator, record);
	}
	live->pending = result > 0;
	if (live->pending)
		*event = live->last;
	return result;
}

int live_open(struct live **result, u32 buffer_size, bool stacks)
{
	struct live *live = calloc(1, sizeof(*live));
	int err;

	if (!live)
		return fail_memory();
	live->source.next = next_event;
	live->device = device_open();
	err = MIN(live->device, 0);
	err = err ?: identity_of_kernel(&live->source.identity);
	err = err ?: state_init(&live->state, STATE_SYMBOLS);
	err = err ?: translator_open(&live->translator, stacks);
	err = err ?: rings_open(&live->rings, live->device, buffer_size, stacks);
	if (err) {
		live_close(live);
		return err;
	}
	live->limit = UINT64_MAX;
	*result = live;
	return 0;
}

void live_close(struct live *live)
{
	if (!live)
		return;
	rings_close(live->rings);
	translator_close(live->translator);
	state_free(&live->state);
	if (live->device >= 0)
		close(live->device);
	free(live);
}

struct source *live_source(struct live *live)
{
	return &live->source;
}

int live_device(const struct live *live)
{
	return live->device;
}

struct state *live_state(struct live *live)
{
	return &live->state;
}

/* Passes on what is there, up to the record numbered @limit.  Returns how many events. */
static int pass_on(struct live *live, u64 limit, event_sink *sink, void *context)
{
	struct event event;
	int count = 0, result;

	/* Our owner may have numbered operations of its own, or changed the regions. */
	translator_follow(live->translator, &live->state);
	live->limit = limit;
	while ((result = next_event(&live->source, &event)) > 0) {
		result = sink ? sink(&event, context) : 0;
		if (result)
			break;
		count++;
	}
	live->limit = UINT64_MAX;
	return result ?: count;
}

int live_drain(struct live *live, event_sink *sink, void *context)
{
	u64 limit = rings_seq(live->rings) + DRAIN_MAX;
	int count = pass_on(live, limit, sink, context);

	live->behind = rings_seq(live->rings) >= limit;
	return count;
}

/* A record that has its number is in a ring, or lost, within microseconds. */
static int reach(struct live *live, u64 seq, event_sink *sink, void *context)
{
	int result;

	while ((result = pass_on(live, seq, sink, context)) >= 0 && rings_seq(live->rings) < seq)
		usleep(100);
	return MIN(result, 0);
}

int live_catch_up(struct live *live, event_sink *sink, void *context)
{
	struct textpoke_barrier barrier;
	struct textpoke_clocks now;
	int err = device_clocks(live->device, &now) ?: device_barrier(live->device, &barrier);

	err = err ?: reach(live, barrier.started, sink, context);
	if (!err)
		live->state.time = MAX(live->state.time, now.perf);
	return err;
}

int live_snapshot(struct live *live, event_sink *sink, void *context)
{
	struct textpoke_barrier barrier;
	struct state fresh = { 0 };
	int err;

	/* An overflow takes the stream past the barrier, and what it lost must settle too. */
	do {
		err = device_barrier(live->device, &barrier) ?:
			      reach(live, barrier.settled, sink, context);
	} while (!err && rings_seq(live->rings) > barrier.settled);
	err = err ?: state_init(&fresh, STATE_MEMORY | STATE_SYMBOLS);
	err = err ?: survey(live->device, &live->source.identity, &fresh);
	err = err ?: device_clocks(live->device, &fresh.clocks);
	if (err) {
		state_free(&fresh);
		return err;
	}
	fresh.seq = live->state.seq;
	fresh.time = live->state.time;
	fresh.op = live->state.op;
	state_free(&live->state);
	live->state = fresh;
	return live_catch_up(live, sink, context);
}

int live_wait(struct live *live, int fd, int nap_ms)
{
	struct pollfd fds[] = {
		{ .fd = live->device, .events = nap_ms ? POLLPRI : POLLIN },
		{ .fd = fd, .events = POLLIN },
	};

	if (poll(fds, ARRAY_SIZE(fds), live->behind ? 0 : nap_ms ?: -1) < 0 && errno != EINTR)
		return fail_errno("cannot wait for the module");
	return fds[1].revents != 0;
}

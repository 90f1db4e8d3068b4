// SPDX-License-Identifier: GPL-2.0-only
#include "record/scribe.h"

/* With the recorder's nap, keeps what a power cut can take from the daemon under a second. */
#define DISK_INTERVAL (500 * NSEC_PER_MSEC)

static bool takes_events(const struct scribe *scribe)
{
	return scribe->phase >= NEEDS_RESYNC;
}

static void forget_unwritten(struct scribe *scribe)
{
	scribe->unwritten = (struct textpoke_lost){ .since = UINT64_MAX };
	scribe->uncounted = false;
}

/* The code at a time includes the changes that are stamped with it. */
static void note_unwritten(struct scribe *scribe, u64 time)
{
	scribe->unwritten.since = MIN(scribe->unwritten.since, MAX(time, 1) - 1);
}

static void drop(struct scribe *scribe, u64 changes)
{
	scribe->tally.kept -= changes;
	scribe->tally.lost += changes;
	scribe->unwritten.count += changes;
}

static int stall(struct scribe *scribe, int err)
{
	drop(scribe, destination_take_dropped(&scribe->destination));
	if (error_code(err) == ESTALE)
		return scribe_start_over(scribe, err);
	note_unwritten(scribe, scribe->state->time);
	scribe->unwritten.reason = is_disk_full(err) ? LOST_DISK_FULL : LOST_WRITE_ERROR;
	scribe->phase = NEEDS_ROOM;
	scribe->failure = err;
	return err;
}

static void observe(const struct scribe *scribe, const struct event *event)
{
	if (scribe->observer->event)
		scribe->observer->event(event, scribe->observer->context);
}

/* A loss is flushed at once, so that we know whether it is in the journal. */
static int write_event(struct scribe *scribe, const struct event *event)
{
	int err = destination_put(&scribe->destination, event);

	if (!err && event->type == EVENT_LOST)
		err = destination_flush(&scribe->destination, false);
	if (err)
		return stall(scribe, err);
	scribe->written_seq = event->seq;
	scribe->unsynced = true;
	if (event->type == EVENT_LOST)
		scribe->phase = NEEDS_RESYNC;
	else if (event->type == EVENT_RESYNCED)
		scribe->phase = RECORDING;
	return 0;
}

static void put_loss(struct scribe *scribe, const struct event *event)
{
	scribe->tally.lost += event->lost.count;
	scribe->tally.gaps++;
	observe(scribe, event);
	if (takes_events(scribe) && !write_event(scribe, event))
		return;
	scribe->unwritten.since = MIN(scribe->unwritten.since, event->lost.since);
	scribe->unwritten.count += event->lost.count;
	scribe->uncounted |= !event->lost.count;
}

int scribe_put(const struct event *event, void *context)
{
	struct scribe *scribe = context;
	size_t changes = event_changes_seen(event);

	scribe->tally.kept += changes;
	note_unwritten(scribe, event->time);
	if (event->type == EVENT_LOST)
		put_loss(scribe, event);
	else if (takes_events(scribe))
		write_event(scribe, event);
	else
		drop(scribe, changes);
	return 0;
}

static struct event stamped(const struct scribe *scribe, struct event event)
{
	event.seq = scribe->state->seq;
	event.time = scribe->state->time;
	return event;
}

void scribe_put_own(struct scribe *scribe, struct event event)
{
	event = stamped(scribe, event);
	scribe_put(&event, scribe);
}

int scribe_mark_gap(struct scribe *scribe)
{
	struct event event =
		stamped(scribe, (struct event){ .type = EVENT_LOST, .lost = scribe->unwritten });
	int err;

	if (scribe->uncounted)
		event.lost.count = 0;
	err = write_event(scribe, &event);
	if (err)
		return err;
	forget_unwritten(scribe);
	scribe->tally.gaps++;
	observe(scribe, &event);
	return 0;
}

int scribe_begin(struct scribe *scribe)
{
	const struct state *state = scribe->state;
	u64 ended = scribe->began_at;
	int goes_on = destination_begin(&scribe->destination, state, &ended);
	struct textpoke_lost lost = {
		.since = ended,
		.reason = scribe->began_at ? LOST_REMOVED : LOST_NOT_RUNNING,
	};

	if (goes_on < 0)
		return goes_on;
	forget_unwritten(scribe);
	scribe->written_seq = state->seq;
	scribe->unsynced = true;
	scribe->phase = state->in_gap ? NEEDS_RESYNC : RECORDING;
	if (goes_on)
		scribe_put_own(scribe,
			       (struct event){ .type = EVENT_CLOCK, .clocks = state->clocks });
	if (goes_on || scribe->began_at)
		scribe_put_own(scribe, (struct event){ .type = EVENT_LOST, .lost = lost });
	scribe->began_at = state->time;
	return 0;
}

int scribe_start_over(struct scribe *scribe, int err)
{
	scribe->phase = NEEDS_BASELINE;
	scribe->failure = err;
	return err;
}

void scribe_warn(struct scribe *scribe, int err)
{
	if (err != scribe->warned && scribe->observer->warning)
		scribe->observer->warning(err, scribe->observer->context);
	scribe->warned = err;
}

static int maintain(struct scribe *scribe)
{
	const struct recorder_observer *observer = scribe->observer;
	int err = destination_maintain(&scribe->destination);
	struct eviction eviction;

	if (destination_take_eviction(&scribe->destination, &eviction) && observer->eviction)
		observer->eviction(&eviction, observer->context);
	if (error_code(err) == ESTALE)
		return scribe_start_over(scribe, err);
	if (err)
		scribe_warn(scribe, err);
	return 0;
}

int scribe_flush(struct scribe *scribe, bool going_idle)
{
	u64 now = scribe->state->time;
	bool to_disk;
	int err;

	/* Whoever waits for the journal to catch up needs each number, event or not. */
	if (scribe->written_seq < scribe->state->seq)
		scribe_put_own(scribe, (struct event){ .type = EVENT_MARK });
	if (!takes_events(scribe))
		return scribe->failure;
	to_disk = scribe->destination.limits && scribe->unsynced &&
		  (going_idle || now - scribe->synced_at >= DISK_INTERVAL);
	err = destination_flush(&scribe->destination, to_disk);
	if (err)
		return stall(scribe, err);
	forget_unwritten(scribe);
	if (to_disk) {
		scribe->synced_at = now;
		scribe->unsynced = false;
	}
	return maintain(scribe);
}

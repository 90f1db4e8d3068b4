/* SPDX-License-Identifier: GPL-2.0-only */
/* A running kernel as a source of events. */
#ifndef RECORD_LIVE_H
#define RECORD_LIVE_H

#include "model/state.h"
#include "target/target.h"

struct live;

struct live_options {
	u32 buffer_size; /* 0 for the default */
	bool stacks;

	/* May be NULL.  Hears what programs post. */
	void (*listener)(const struct textpoke_message *message, const struct task *sender,
			 void *context);
	void *context;
};

/* Subscribes to @target, which must outlive it.  Take a snapshot before reading events. */
int live_open(struct live **live, struct target *target, const struct live_options *options);
void live_close(struct live *live);

/*
 * The regions and symbols and, from a snapshot on, the code.  Its seq is that of
 * the last record, event or not.  A sink finds it as it was before the event,
 * unless that adds a region or symbols.
 */
struct state *live_state(struct live *live);

/* Where the taps are, as of the last snapshot. */
const range_vector *live_taps(const struct live *live);

/*
 * Passes events on for as long as there are any, within reason.  Returns how
 * many.  A record that makes no sense, or is past a limit, comes as a loss.
 */
int live_drain(struct live *live, event_sink *sink, void *context);

/* Passes on all that has happened up to now, and brings the state's time there. */
int live_catch_up(struct live *live, event_sink *sink, void *context);

/*
 * Replaces the state by that of the kernel.  Events that occur meanwhile are
 * passed on, unless @sink is NULL.  If one of them is a loss, the state is left
 * in a gap.
 */
int live_snapshot(struct live *live, event_sink *sink, void *context);

/* As the target's wait(), but does not sleep if the last drain left records. */
bool live_wait(struct live *live, enum wake wake, int fd, int ms);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The running kernel as a source of events. */
#ifndef RECORD_LIVE_H
#define RECORD_LIVE_H

#include "model/state.h"

struct live;

/* Subscribes.  Take a snapshot before reading events. */
int live_open(struct live **live, u32 buffer_size, bool stacks);
void live_close(struct live *live);

struct source *live_source(struct live *live);
int live_device(const struct live *live);

/*
 * As it was before the event that was last returned, and up to date once next()
 * has returned 0.  Its seq is that of the last record, event or not.
 */
struct state *live_state(struct live *live);

/* Passes events on for as long as there are any, within reason.  Returns how many. */
int live_drain(struct live *live, event_sink *sink, void *context);

/* Passes on all that has happened up to now, and brings the state's time there. */
int live_catch_up(struct live *live, event_sink *sink, void *context);

/*
 * Replaces the state, memory and all, by that of the kernel.  Events that occur
 * meanwhile are passed on, unless @sink is NULL.  If one of them is a loss, the
 * state is left in a gap.
 */
int live_snapshot(struct live *live, event_sink *sink, void *context);

/*
 * Sleeps until there are events, or returns 1 as soon as @fd is readable.  If
 * @nap_ms is not 0, sleeps that long unless the rings are filling up: being
 * woken costs the patching task far more than being told of a change.
 */
int live_wait(struct live *live, int fd, int nap_ms);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A journal and the state that it has led to so far.
 *
 * Order is that of the stream.  Times can step back a little, so "at a time"
 * means: just before the first change that is stamped later.
 */
#ifndef JOURNAL_REPLAY_H
#define JOURNAL_REPLAY_H

#include "journal/journal.h"
#include "journal/timeline.h"
#include "model/state.h"

#define REPLAY_END UINT64_MAX

struct replay;

/* @path and @boot are as for journal_open(), and @what as for state_init(). */
int replay_open(struct replay **replay, const char *path, const char *boot, unsigned int what);
void replay_close(struct replay *replay);

/* These three stay where they are until the replay is closed. */
struct state *replay_state(struct replay *replay);
struct journal *replay_journal(struct replay *replay);
const struct identity *replay_identity(const struct replay *replay);

/*
 * Both return 1 with the next event, 0 if there is none at present, or a
 * negative errno.  Peeking leaves the state as it was before the event, and
 * finds the same one again; replay_next() applies it and moves on.  The event
 * lasts until another is asked for.
 *
 * A new replay starts with the baseline's events, though with none that its
 * state has no use for: no code without STATE_MEMORY, and no symbols without
 * STATE_SYMBOLS.
 */
int replay_peek(struct replay *replay, const struct event **event);
int replay_next(struct replay *replay, const struct event **event);

/*
 * Moves forward to @time: 0 takes just the baseline, and REPLAY_END all there
 * is.  Far quicker than stepping: a new replay starts from the last segment
 * that begins by then, and without STATE_MEMORY pokes are not even read.
 */
int replay_advance(struct replay *replay, u64 time);

/* The same through every segment, first showing @sink each event that the state has a use for. */
int replay_observe(struct replay *replay, u64 time, event_sink *sink, void *context);

/* Of the whole history as it stood at the first call since it was forgotten, wherever the replay
 * is. */
int replay_timeline(struct replay *replay, const struct timeline **timeline);
void replay_forget_timeline(struct replay *replay);

#endif

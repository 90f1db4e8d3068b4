/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes a recorder's events, and keeps count of what it could not. */
#ifndef RECORD_SCRIBE_H
#define RECORD_SCRIBE_H

#include "record/destination.h"
#include "record/recorder.h"

/* What the journal needs before it is true again.  Only in the last two does it take events. */
enum phase {
	NEEDS_BASELINE,
	NEEDS_ROOM, /* to mark the gap, since a write has failed */
	NEEDS_RESYNC,
	RECORDING,
};

struct scribe {
	struct destination destination;
	const struct recorder_observer *observer;
	const struct state *state; /* the live one, which stamps our own events */
	enum phase phase;
	int failure; /* what led to the phase, if it is one of the first two */
	struct tally tally;

	u64 began_at; /* last, or 0 */
	u64 written_seq, synced_at;
	bool unsynced;

	/* What is lost if the next write fails, or has been since one did. */
	struct textpoke_lost unwritten;
	bool uncounted;
	int warned;
};

static inline bool is_disk_full(int err)
{
	return error_code(err) == ENOSPC || error_code(err) == EDQUOT || error_code(err) == EFBIG;
}

/*
 * From NEEDS_BASELINE, with a state that is fresh from the kernel.  Leads to
 * RECORDING or, where there is a history to go on with, to NEEDS_RESYNC.
 */
int scribe_begin(struct scribe *scribe);

/* From NEEDS_ROOM to NEEDS_RESYNC, if the write succeeds. */
int scribe_mark_gap(struct scribe *scribe);

/* To NEEDS_BASELINE, since the journal is gone or damaged.  Returns @err. */
int scribe_start_over(struct scribe *scribe, int err);

/*
 * An event_sink that never fails.  A loss leads to NEEDS_RESYNC and the end of
 * a resync to RECORDING; a failed write, here or in a flush, to NEEDS_ROOM.
 */
int scribe_put(const struct event *event, void *scribe);

/* The same, for an event of our own at the stream's present point. */
void scribe_put_own(struct scribe *scribe, struct event event);

/* Returns the failure if the journal takes no events, before or after. */
int scribe_flush(struct scribe *scribe, bool going_idle);

/* Tells the observer, unless that was the last warning too. */
void scribe_warn(struct scribe *scribe, int err);

#endif

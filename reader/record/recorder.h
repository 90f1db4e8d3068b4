/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps a journal true to the live kernel: baseline, changes, and a resync after each loss. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "journal/store.h"

struct recorder;

struct recorder_options {
	const char *path;		   /* a file that does not exist yet, or the directory */
	const struct store_limits *limits; /* NULL for a file */
	u32 buffer_size;		   /* 0 for the default */
	bool stacks;
	event_sink *observer; /* may be NULL; sees each event but the baseline's */
	void *context;
};

struct tally {
	u64 kept, lost; /* changes */
	u64 gaps;
};

/* Recording has begun when this returns. */
int recorder_open(struct recorder **recorder, const struct recorder_options *options);

/* Records until @fd is readable. */
int recorder_run(struct recorder *recorder, int fd);

/* Puts in the journal all that has happened up to now. */
int recorder_sync(struct recorder *recorder);

/* Adds the result of a verification to the journal. */
int recorder_note_verdict(struct recorder *recorder, u64 unexplained);

int recorder_device(const struct recorder *recorder);

/* The regions and symbols as they now are. */
const struct state *recorder_state(const struct recorder *recorder);

/* Syncs, finishes the journal, and frees the recorder whatever happens. */
int recorder_close(struct recorder *recorder, struct tally *tally);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a journal true to a running kernel: a baseline, the changes, and a
 * resync after each loss.  Once it has begun, nothing ends it but its caller:
 * whatever goes wrong becomes a marked gap, and it tries again.
 */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "journal/store.h"
#include "target/target.h"

struct recorder;

/* Each may be NULL. */
struct recorder_observer {
	/* Sees each loss, and the events of each verification. */
	event_sink *event;
	/* It has stopped recording for this reason or, with 0, goes on again. */
	void (*trouble)(int err, void *context);
	/* Something else has failed, and it records all the same. */
	void (*warning)(int err, void *context);
	/* Something old has gone, to keep the directory within its limits. */
	void (*eviction)(const struct eviction *eviction, void *context);
	void *context;
};

struct recorder_options {
	const char *path;		   /* a file that does not exist yet, or the directory */
	const struct store_limits *limits; /* NULL for a file */
	u32 buffer_size;		   /* 0 for the default */
	bool stacks;
	u64 verify_interval; /* 0 to verify only on request; otherwise also at the end */
	struct recorder_observer observer;
};

struct tally {
	u64 kept, lost; /* changes */
	u64 gaps;
};

/*
 * Recording has begun when this returns, unless the directory's disk is full:
 * that is the first trouble.  @target must outlive the recorder.
 */
int recorder_open(struct recorder **recorder, struct target *target,
		  const struct recorder_options *options);

/* Records until @fd is readable. */
void recorder_run(struct recorder *recorder, int fd);

/* Why it is not recording at present, or 0. */
int recorder_trouble(const struct recorder *recorder);

/* The regions and symbols as they now are. */
const struct state *recorder_state(const struct recorder *recorder);

/* Catches up, finishes the journal and frees the recorder.  Fails if the journal ends early. */
int recorder_close(struct recorder *recorder, struct tally *tally);

#endif

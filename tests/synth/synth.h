/* SPDX-License-Identifier: GPL-2.0-only */
/* Made-up histories of a made-up kernel, for tests and benchmarks.  A seed fixes all of one. */
#ifndef SYNTH_SYNTH_H
#define SYNTH_SYNTH_H

#include "journal/store.h"

/* Where and when.  All code outside the kernel's own lies in the module area. */
#define SYNTH_TEXT	   UINT64_C(0xffffffff81000000)
#define SYNTH_MODULES	   UINT64_C(0xffffffffc0000000)
#define SYNTH_MODULES_SIZE (1U << 20)
#define SYNTH_START	   (100 * NSEC_PER_SEC)
#define SYNTH_BOOT_TIME	   (UINT64_C(1767225600) * NSEC_PER_SEC) /* 2026-01-01 00:00 UTC */

#define SYNTH_SMALL 600	   /* functions, in about 64 KB */
#define SYNTH_LARGE 150000 /* in about 16 MB */

enum synth_workload {
	SYNTH_MIXED,  /* keys, the tracer, and modules and BPF programs whose memory is reused */
	SYNTH_TRACER, /* the function tracer, on and off */
	SYNTH_KEYS,   /* keys of one site each, and now and then a module or a program */
	SYNTH_FLIP,   /* one key of one site */
};

struct synth_options {
	u64 seed;
	u64 sites;     /* it ends with the operation that reaches this many */
	u64 pause;     /* mean nanoseconds between operations; 0 for what suits the workload */
	u32 functions; /* 0 for SYNTH_SMALL */
	enum synth_workload workload;
	bool arm64;
	bool gap; /* halfway, a loss and a resync */
};

void synth_identity(const struct synth_options *options, struct identity *identity);

/* Sends the baseline and the changes.  It opens with vfs_read, schedule and two named cleanup. */
int synth_run(const struct synth_options *options, event_sink *sink, void *context);

/* Writes them as a recorder would: to a new file or, with @limits, to a daemon's directory. */
int synth_write(const struct synth_options *options, const char *path,
		const struct store_limits *limits);

#endif

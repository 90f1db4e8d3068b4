/* SPDX-License-Identifier: GPL-2.0-only */
/* From a journal's times to those of a recording made with "perf record -k". */
#ifndef EXPORT_PERFDATA_CLOCK_H
#define EXPORT_PERFDATA_CLOCK_H

#include "journal/timeline.h"

struct clock {
	const struct timeline *timeline;
	size_t field; /* in struct textpoke_clocks; 0 is perf's default */
};

struct recording;

/* With no @recording, times stay as they are. */
int clock_init(struct clock *clock, const struct timeline *timeline,
	       const struct recording *recording);

u64 clock_convert(const struct clock *clock, u64 time);

/* The other way: the journal's first time that is not before @time, or else its last. */
u64 clock_revert(const struct clock *clock, u64 time);

#endif

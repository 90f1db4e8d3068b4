/* SPDX-License-Identifier: GPL-2.0-only */
/* Does with a recording what perf would, for the unit tests to judge. */
#ifndef FORGE_VIEW_H
#define FORGE_VIEW_H

#include "forge/reading.h"
#include "model/state.h"

/* perf's view of a kernel that is laid out as synth's. */
struct view;

/* Called for each sample, once all that comes before it has had its effect. */
typedef void sample_check(const struct view *view, u64 time, void *context);

/* Reads an uncompressed recording from forge, with the code in @kcore as its copy. */
void view_replay(const struct reading *reading, const struct state *kcore, sample_check *check,
		 void *context);

/* The name of the map at @addr, or NULL; and the byte there, or -1. */
const char *view_name(const struct view *view, u64 addr);
int view_byte(const struct view *view, u64 addr);

#endif

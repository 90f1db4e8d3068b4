/* SPDX-License-Identifier: GPL-2.0-only */
/* What the unit tests of merging share. */
#ifndef FORGE_MERGING_H
#define FORGE_MERGING_H

#include "forge/forge.h"
#include "forge/view.h"
#include "journal/replay.h"
#include "synth/synth.h"
#include "unit/trace.h"
#include "unit/unit.h"

/* As "textpoke merge" does, from the file "journal".  Returns what the first step to fail did. */
int merge_files(const char *in, const char *out);
int merge_files_at(const char *in, const char *out, u64 at);
int merge_files_into_cache(const char *in, const char *out); /* the directory "cache" */

/* Options for a recording of synth's kernel. */
struct forge_options plain_recording(void);

/* The journal's state at @time, until the replay is closed. */
struct replay *replay_at(u64 time);

/* Asserts that perf has the bytes of each innermost region by then, and a name for them. */
void check_sample(const struct view *view, u64 time, void *replay);

/* The same of the replay's state as it is, whatever the time. */
void check_instant(const struct view *view, u64 time, void *replay);

#endif

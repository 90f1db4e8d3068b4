/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes the baseline of a segment, with a bound on what classic filters add to it. */
#ifndef JOURNAL_BASELINE_H
#define JOURNAL_BASELINE_H

#include "journal/writer.h"
#include "model/state.h"

/*
 * If the filters would take more than about @budget bytes of the file, leaves
 * them all out, marks that, and returns 1.  @state must follow memory.
 */
int baseline_write(struct writer *writer, const struct state *state, u64 budget);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Compares two copies of the code that are of one instant. */
#ifndef RECORD_JUDGE_H
#define RECORD_JUDGE_H

#include "record/verdict.h"
#include "target/target.h"

/*
 * Fills the verdict's lists, from @history and the code that it has found, over
 * the pages in @ranges.  @taps_left says that the history has ended, and that
 * nothing was there to record the leaving of the taps.
 */
int judge(const struct state *history, const struct ranges *ranges, bool taps_left, u64 now,
	  struct verdict *verdict);

#endif

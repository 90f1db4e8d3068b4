/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reduces changes to one state of the code.  perf applies every poke before it
 * decodes a trace that cannot follow time, so one state is all that it can use.
 *
 * Afterwards the list holds only losses, and the lives that remain never die.
 */
#ifndef EXPORT_PERFDATA_FREEZE_H
#define EXPORT_PERFDATA_FREEZE_H

#include "export/perfdata/changes.h"

/* To all the code as it was at @time. */
int freeze_at(struct changes *changes, u64 time);

/*
 * To what is true wherever the trace may have run: code that never changed, and
 * that had its addresses to itself though it may have come or gone.  The rest
 * stays as perf has it.
 */
int freeze_steady(struct changes *changes, const struct recording *recording);

#endif

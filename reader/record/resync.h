/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes up for a gap: the events that take a journal's state to the kernel's. */
#ifndef RECORD_RESYNC_H
#define RECORD_RESYNC_H

#include "record/reattach.h"

/*
 * Both states follow memory and symbols.  @kernel gains the names that only the
 * journal can know, where their code is unchanged, and its op is advanced.
 * If the taps may have left and come back, give @taps: what that changed is then
 * an operation of its own, with OWN_CAUSE.
 */
int resync(const struct state *journal, struct state *kernel, const struct taps *taps,
	   event_sink *sink, void *context);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tells classic filters, which any user can have compiled through seccomp or a
 * socket, from the rest of the code.  The kernel gives them no name, and one
 * that is older than a snapshot is only some bytes of a pool.  So what counts
 * as classic is all code that has no name.
 */
#ifndef MODEL_CLASSIC_H
#define MODEL_CLASSIC_H

#include "model/regions.h"

/* A JIT's binary, or a pool without a name of its own. */
bool is_classic_region(const struct region *region);

/* Whether no other region holds @addr, or touches its page. */
bool is_classic_byte(const struct regions *regions, u64 addr);
bool is_classic_page(const struct regions *regions, u64 addr);

/* From the change alone, so true of a few more than is_classic_change() is. */
static inline bool may_be_classic(const struct event *event)
{
	if (event->cause)
		return false;
	if (event->mechanism == TEXTPOKE_OTHER)
		return event->action == TEXTPOKE_FREED;
	return event->mechanism == TEXTPOKE_BPF || event->mechanism == TEXTPOKE_RESYNC;
}

/* @regions are as they were before it. */
bool is_classic_change(const struct regions *regions, const struct event *event);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns what a record knows of its cause into names, a task and an operation. */
#ifndef RECORD_ATTRIBUTE_H
#define RECORD_ATTRIBUTE_H

#include "model/arch.h"
#include "model/state.h"

struct attribution;

int attribution_open(struct attribution **attribution, const struct arch *arch);
void attribution_close(struct attribution *attribution);

/* Numbers operations from after @op on. */
void attribution_skip_to(struct attribution *attribution, u64 op);

/* Call when symbols come or go. */
void attribution_forget_names(struct attribution *attribution);

/* Remembers who asked for what a kernel thread may later do to a kprobe. */
int attribution_note(struct attribution *attribution, const struct textpoke_record *record);

/*
 * Fills in the who and why of @event, which is made from @record and already
 * says what changed.  The names last until the next call.
 */
void attribute(struct attribution *attribution, const struct state *state,
	       const struct textpoke_record *record, struct event *event);

#endif

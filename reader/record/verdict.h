/* SPDX-License-Identifier: GPL-2.0-only */
/* What a verification found, and how that goes into a history. */
#ifndef RECORD_VERDICT_H
#define RECORD_VERDICT_H

#include "model/state.h"

/* All zeros is an empty one.  Both lists are by address. */
struct verdict {
	finding_vector findings; /* where the code is not what explained changes lead to */
	finding_vector news;  /* where it is not what replay has: new findings, and mended ones */
	struct memory *found; /* the kernel's code */
	u64 size;	      /* of all that was compared */
	u64 unchecked;	      /* of the pages that the history has left out, with classic filters */
};

void verdict_free(struct verdict *verdict);

/* The same for two verdicts only if they found the same bytes in the same places. */
u64 verdict_digest(const struct verdict *verdict);

/*
 * Sends the events that bring @history up to the verdict, as copies of @model
 * with the VERDICT_OPS operation numbers that follow its own.  If its action is
 * TEXTPOKE_ACCEPTED, its task then accepts the findings.  The verdict
 * itself bears that task in any case.  Fails with EAGAIN, and
 * sends nothing, if @history has changed in one of these places since.
 */
#define VERDICT_OPS 3
int verdict_describe(const struct verdict *verdict, const struct state *history,
		     const struct event *model, event_sink *sink, void *context);

#endif

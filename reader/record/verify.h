/* SPDX-License-Identifier: GPL-2.0-only */
/* Compares a journal's replay with the running kernel. */
#ifndef RECORD_VERIFY_H
#define RECORD_VERIFY_H

#include "journal/replay.h"

struct verdict {
	VECTOR(struct finding) findings; /* by address */
	struct memory *found;		 /* the kernel's code; the replay has what was expected */
	u64 size;			 /* of all that was compared */
};

/* Called for as long as the journal lags behind the kernel.  Anything but 0 gives up. */
typedef int verify_wait(void *context);

/* @replay is new, and follows memory.  Free the verdict whatever happens. */
int verify(int device, struct replay *replay, verify_wait *wait, void *context,
	   struct verdict *verdict);
void verdict_free(struct verdict *verdict);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Compares a journal's replay with a kernel. */
#ifndef RECORD_VERIFY_H
#define RECORD_VERIFY_H

#include "journal/replay.h"
#include "record/verdict.h"
#include "target/target.h"

/* Called for as long as the journal lags behind the kernel.  Anything but 0 gives up. */
typedef int verify_wait(void *context);

/* @replay follows memory.  Fails with EBADMSG if it is damaged.  Free the verdict in any case. */
int verify(struct target *target, struct replay *replay, verify_wait *wait, void *context,
	   struct verdict *verdict);

#endif

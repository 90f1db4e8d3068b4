/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks the running kernel what code it has, and what that is called. */
#ifndef RECORD_SURVEY_H
#define RECORD_SURVEY_H

#include "model/state.h"

/*
 * Fills a new state that follows memory and symbols.  The kernel does not stand
 * still for this, so the changes made meanwhile must be laid over the result.
 */
int survey(int device, const struct identity *identity, struct state *state);

#endif

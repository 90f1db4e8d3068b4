/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks a kernel what code it has, and what that is called. */
#ifndef RECORD_SURVEY_H
#define RECORD_SURVEY_H

#include "model/state.h"
#include "target/target.h"

/*
 * Fills a new state that follows memory, with names if it follows symbols too.
 * A running kernel does not stand still for this: see snapshot.h.
 */
int survey(struct target *target, const struct ranges *ranges, struct state *state);

#endif

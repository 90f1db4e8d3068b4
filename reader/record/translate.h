/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns the module's records into events. */
#ifndef RECORD_TRANSLATE_H
#define RECORD_TRANSLATE_H

#include "model/arch.h"
#include "model/state.h"

struct translator;

/* Another reader may have asked for stacks; without @stacks they are left out. */
int translator_open(struct translator **translator, const struct arch *arch, bool stacks);
void translator_close(struct translator *translator);

/* Call when the state is replaced, or operations are numbered elsewhere. */
void translator_follow(struct translator *translator, const struct state *state);

/* Checks the record, which must last until its events have been taken. */
int translator_feed(struct translator *translator, const struct textpoke_record *record);

/*
 * Returns 1 with the record's next event, 0 after its last, or an error.
 * Apply each event to @state before asking for another.
 */
int translator_next(struct translator *translator, const struct state *state, struct event *event);

#endif

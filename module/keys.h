/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whose a static key's sites are.  They are queued one by one, and whichever task
 * patches next may write them, so they are known by their addresses.
 */
#ifndef TEXTPOKE_KEYS_H
#define TEXTPOKE_KEYS_H

#include "cause.h"
#include "tap.h"

/* For __jump_label_update(), which is hot enough to be in the architecture's table. */
void on_key_update(struct pt_regs *regs);

/* How many of @sites, from the first, are the key's.  Its cause lasts until they are written. */
unsigned int key_count_sites(const struct textpoke_site *sites, unsigned int count);
const struct cause *key_cause(void);
bool key_is_done(void);

/* Call while no tap is attached, or when taps have missed calls. */
void key_forget(void);

#endif

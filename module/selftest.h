/* SPDX-License-Identifier: GPL-2.0-only */
/* Proves the hooks on a static key and call of our own, before any consumer relies on them. */
#ifndef TEXTPOKE_SELFTEST_H
#define TEXTPOKE_SELFTEST_H

#include "cause.h"

/*
 * Set from before the hooks attach until they are proven.  Meanwhile they must
 * not trust a private structure's layout, and sites go to selftest_observe().
 */
extern bool selftest_running;

void selftest_begin(void);
int selftest_run(void);
void selftest_observe(const struct cause *cause, const struct textpoke_site *sites,
		      unsigned int count);

#endif

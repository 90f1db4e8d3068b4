/* SPDX-License-Identifier: GPL-2.0-only */
/* What the taps see while the self-test runs, which goes to no consumer. */
#ifndef TEXTPOKE_WITNESS_H
#define TEXTPOKE_WITNESS_H

#include "cause.h"

/*
 * Set from before the taps attach until they are proven.  Meanwhile they must
 * not trust a private structure's layout.
 */
extern bool selftest_running;

/* The taps write this while the change, or arch_barrier(), waits. */
extern struct witness {
	unsigned long cause; /* of the change under way */
	unsigned int times;
	struct textpoke_site site;

	const struct task_struct *task;
	struct textpoke_region added; /* the last by that task */
	bool freed;		      /* since */
} witness;

void witness_watch(const void *cause);
void witness_sites(const struct cause *cause, const struct textpoke_site *sites,
		   unsigned int count);
void witness_record(enum textpoke_type type, const void *body);

#endif

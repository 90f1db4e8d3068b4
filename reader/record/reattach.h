/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Between two runs of a recorder the taps detach and attach again, and nothing
 * is there to record that.  This tells what it changed from what others did.
 */
#ifndef RECORD_REATTACH_H
#define RECORD_REATTACH_H

#include "model/arch.h"
#include "model/state.h"
#include "target/target.h"

/* Where the taps are, in a kernel of this architecture. */
struct taps {
	const struct arch *arch;
	const range_vector *sites;
};

struct reattach {
	const struct taps *taps;
	bool slots; /* what differs in kprobes' slots is ours */
};

/* Both states follow memory.  With @taps NULL they stayed attached, and nothing is ours. */
void reattach_init(struct reattach *reattach, const struct taps *taps, const struct state *before,
		   const struct state *after);

/* @state is one of those two, and the one that has the region or the bytes. */
bool reattach_made_region(const struct reattach *reattach, const struct state *state,
			  const struct region *region);
bool reattach_wrote(const struct reattach *reattach, const struct state *state, u64 addr,
		    size_t len);

#endif

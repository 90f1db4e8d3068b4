/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's code at one point in a stream, and how events change it. */
#ifndef MODEL_STATE_H
#define MODEL_STATE_H

#include "model/findings.h"
#include "model/memory.h"
#include "model/regions.h"
#include "model/symbols.h"

/* What a state follows beside its regions. */
#define STATE_MEMORY  0x1
#define STATE_SYMBOLS 0x2

/*
 * With those: leaves out the kernel image's symbols and text, which are most of
 * both.  What is patched there is still kept, with zeros around it.
 */
#define STATE_NO_VMLINUX 0x4

/* Only state.c changes one. */
struct state {
	struct memory *memory; /* NULL if not followed */
	struct regions *regions;
	struct symbols *symbols; /* NULL if not followed */
	bool no_vmlinux;
	struct textpoke_clocks clocks;
	u64 seq, time, op; /* the greatest so far */
	bool in_gap;
	struct textpoke_lost gap; /* the loss that opened it */
	bool thinned;		  /* classic filters may be missing, or their bytes stale */
	bool damaged;		  /* a block of the journal was lost since the baseline */

	finding_vector findings;
	u64 verified_at; /* last, or 0 */
	u64 unexplained; /* how many findings there were then */
};

int state_init(struct state *state, unsigned int what);
void state_free(struct state *state);

/* Empties it.  It goes on following the same parts. */
int state_reset(struct state *state);

/* Makes @copy a new state like @state.  Free it whatever happens. */
int state_copy(struct state *copy, const struct state *state);

/* Swaps @state with @fresh, which describes the same point in the stream and takes its numbers and
 * findings. */
void state_supersede(struct state *state, struct state *fresh);

/* Stops following the code, and hands what it had to the caller, who closes it. */
struct memory *state_take_memory(struct state *state);

/* Nothing else has happened up to this seq and time, and no operation has a greater number. */
void state_advance(struct state *state, u64 seq, u64 time, u64 op);

/*
 * When a region goes, so do the pages that no other region touches and the
 * symbols in it.  A module's other symbols go with its text.  A finding goes
 * when its code is freed, or the kernel writes it anew.
 */
int state_apply(struct state *state, const struct event *event);

/* state_apply(), for a region that comes or goes at no particular time. */
int state_add_region(struct state *state, const struct region *region);
void state_del_region(struct state *state, const struct region *region);

/* Whether the byte at @addr is in doubt because classic filters were left out. */
bool state_is_thinned_at(const struct state *state, u64 addr);

/*
 * Sends the baseline that rebuilds this state, stamped with its seq, time and
 * op.  Within a gap, it ends with the loss that opened it.
 */
int state_describe(const struct state *state, event_sink *sink, void *context);

/* Sends a module's symbols, as events that are otherwise copies of @model. */
int state_describe_symbols(const struct state *state, const char *module, const struct event *model,
			   event_sink *sink, void *context);

#endif

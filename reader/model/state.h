/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's code at one point in a stream, and how events change it. */
#ifndef MODEL_STATE_H
#define MODEL_STATE_H

#include "model/event.h"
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
};

int state_init(struct state *state, unsigned int what);
void state_free(struct state *state);

/* Empties it.  It goes on following the same parts. */
int state_reset(struct state *state);

/* Makes @copy a new state like @state.  Free it whatever happens. */
int state_copy(struct state *copy, const struct state *state);

/* Stops following the code, and hands what it had to the caller, who closes it. */
struct memory *state_take_memory(struct state *state);

/*
 * When a region goes, so do the pages that no other region touches and the
 * symbols in it.  A module's other symbols go with its text.
 */
int state_apply(struct state *state, const struct event *event);

/*
 * Sends the baseline that rebuilds this state, stamped with its seq, time and
 * op.  Within a gap, it ends with the loss that opened it.
 */
int state_describe(const struct state *state, event_sink *sink, void *context);

/* Sends a module's symbols, as events that are otherwise copies of @model. */
int state_describe_symbols(const struct state *state, const char *module, const struct event *model,
			   event_sink *sink, void *context);

/* Where an address lies: in a symbol, code or data, or else in a region. */
struct place {
	const char *name;
	u64 offset;
	const char *module; /* NULL outside modules */
};

bool state_locate(const struct state *state, u64 addr, struct place *place);

/* "vfs_read+0x5", "vfs_read" at offset 0, or the bare address.  Returns @text. */
#define PLACE_MAX 560
const char *state_name(const struct state *state, u64 addr, char text[PLACE_MAX]);

/*
 * Every symbol, and then every region that is named as a function would be:
 * BPF programs, trampolines and slots, with type 't'.  The size of a symbol in
 * code stops at the end of its region.
 */
int state_each_definition(const struct state *state, definition_sink *sink, void *context);

/* Those that bear @name exactly.  Start with an empty vector, and free() its items. */
typedef VECTOR(struct definition) definition_vector;
int state_lookup(const struct state *state, const char *name, definition_vector *found);

/* The one that state_locate() would name, with its start and size. */
bool state_definition_at(const struct state *state, u64 addr, struct definition *definition);

#endif

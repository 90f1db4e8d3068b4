/* SPDX-License-Identifier: GPL-2.0-only */
/* From addresses to names and back, over a state's symbols and regions together. */
#ifndef MODEL_NAMES_H
#define MODEL_NAMES_H

#include "model/state.h"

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

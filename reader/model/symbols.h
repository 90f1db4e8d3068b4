/* SPDX-License-Identifier: GPL-2.0-only */
/* The symbols of the kernel and of its modules at one time. */
#ifndef MODEL_SYMBOLS_H
#define MODEL_SYMBOLS_H

#include "model/event.h"

struct symbols;

/* Names last until symbols are next added or dropped. */
struct definition {
	u64 addr;
	u64 size; /* up to the next greater address in the module; 0 for its last */
	const char *name;
	const char *module; /* NULL outside modules */
	char type;	    /* as nm prints it */
};

/* Anything but 0 stops the walk, which returns it. */
typedef int definition_sink(const struct definition *definition, void *context);

int symbols_open(struct symbols **symbols);
void symbols_close(struct symbols *symbols);

/* Takes them in any order.  @module is "" for the kernel. */
int symbols_add(struct symbols *symbols, const char *module, const struct symbol *items,
		size_t count);
void symbols_drop_range(struct symbols *symbols, u64 addr, u64 size);
void symbols_drop_module(struct symbols *symbols, const char *module);

/*
 * The last symbol at or before @addr, in @module or, if that is NULL, in any.
 * Of several at one address, the first that was added.
 */
bool symbols_before(const struct symbols *symbols, const char *module, u64 addr,
		    struct definition *definition);

/* Module by module, and by address in each.  A NULL @module means all of them. */
int symbols_each(const struct symbols *symbols, const char *module, definition_sink *sink,
		 void *context);

static inline bool is_code_symbol(char type)
{
	return (type | 0x20) == 't' || (type | 0x20) == 'w';
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The fields that docs/json.md lists.  An object is json_begin(), then fields,
 * each of which brings its own comma, then json_end().
 */
#ifndef PRINT_JSON_H
#define PRINT_JSON_H

#include "print/text.h"
#include "query/disasm.h"

static inline void json_key(struct text *text, const char *key)
{
	put(text, ",\"");
	put(text, key);
	put(text, "\":");
}

static inline void json_number(struct text *text, const char *key, u64 value)
{
	json_key(text, key);
	put_decimal(text, value);
}

/* NULL gives null. */
static inline void json_string(struct text *text, const char *key, const char *value)
{
	json_key(text, key);
	if (!value) {
		put(text, "null");
		return;
	}
	put(text, "\"");
	put_json(text, value);
	put(text, "\"");
}

static inline void json_bytes(struct text *text, const char *key, const u8 *bytes, size_t len)
{
	json_key(text, key);
	put(text, "\"");
	put_hex_bytes(text, bytes, len);
	put(text, "\"");
}

static inline void json_end(struct text *text)
{
	put(text, "}\n");
}

void json_begin(struct text *text, const char *type);
void json_seconds(struct text *text, const char *key, u64 time);

/* time and date; @wall is 0 if unknown. */
void json_time(struct text *text, u64 time, s64 wall);

/* boot, unless @boot_id is NULL. */
void json_boot(struct text *text, const char *boot_id);

/* op, mechanism, action, cause, cpu, pid, tid and comm. */
void json_author(struct text *text, const struct event *event);

void json_stack(struct text *text, const struct state *state, const struct event *event);

/* addr, symbol and, in a module, module. */
void json_place(struct text *text, const struct state *state, u64 addr);

/* addr, symbol, name, size, kind and, for a BPF program, id. */
void json_region(struct text *text, const struct region *region);

void json_insns(struct text *text, const char *key, struct disasm *disasm,
		const struct state *state, const struct code *code);

/* since, count and reason. */
void json_lost(struct text *text, const struct textpoke_lost *lost);

#endif

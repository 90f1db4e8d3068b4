/* SPDX-License-Identifier: GPL-2.0-only */
/* Builds output and messages in memory, without printf on the paths that run for every site. */
#ifndef MODEL_TEXT_H
#define MODEL_TEXT_H

#include <string.h>

#include "model/names.h"

/*
 * All zeros is an empty text without colour; free() its items.  Adding never
 * fails: running out of memory is remembered, and reported by text_write().
 */
struct text {
	char *items;
	size_t count, room;
	bool colour;
	bool failed;
};

/* The text as a string, valid until the next addition. */
const char *text_string(struct text *text);

/* Copies what fits to @buffer, which it returns, and frees the text. */
const char *text_finish(struct text *text, char *buffer, size_t size);

#define TEXT_ROOM_MIN 104 /* enough for most lines */

/* Space for @len more bytes, or NULL.  The caller adds to the count. */
static inline char *text_room(struct text *text, size_t len)
{
	if (text->room - text->count <= len && vector_reserve(text, MAX(len + 1, TEXT_ROOM_MIN))) {
		text->failed = true;
		return NULL;
	}
	return text->items + text->count;
}

static inline void put_bytes(struct text *text, const void *bytes, size_t len)
{
	char *to = text_room(text, len);

	if (to && len) {
		memcpy(to, bytes, len);
		text->count += len;
	}
}

static inline void put(struct text *text, const char *string)
{
	put_bytes(text, string, strlen(string));
}

void put_format(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void put_decimal(struct text *text, u64 value);
void put_digits(struct text *text, u64 value, size_t width); /* with leading zeros */
void put_size(struct text *text, u64 size);		     /* "12 bytes", "1.5 MiB" */
void put_hex(struct text *text, u64 value);		     /* with 0x */
void put_seconds(struct text *text, u64 time);		     /* "1234.500000000", as perf has it */
void put_hex_bytes(struct text *text, const u8 *bytes, size_t len);
void put_count(struct text *text, u64 count, const char *noun); /* "1 site", "2 sites" */

/* Adds spaces, until what was added since the count was @start is @width long. */
void put_padding(struct text *text, size_t start, size_t width);

/* For any name from the kernel: control characters and bad UTF-8 become \xNN. */
void put_name(struct text *text, const char *name);

/* The same as the inside of a JSON string, where bad UTF-8 becomes U+FFFD. */
void put_json(struct text *text, const char *name);

/* "vfs_read+0x5" or the bare address, with the name added by put_name() or put_json(). */
typedef void string_putter(struct text *text, const char *string);
void put_place(struct text *text, const struct state *state, u64 addr, string_putter *put_string);
void put_located(struct text *text, const struct place *place, string_putter *put_string);

void put_task(struct text *text, const struct task *task); /* "sysctl[412]" */

/* put_name() for messages; a long name is cut.  Returns @safe. */
#define SAFE_MAX 1024
const char *safe_name(const char *name, char safe[SAFE_MAX]);

/* put_seconds() for messages.  The macro's string lasts to the end of the block. */
#define SECONDS_MAX 24
const char *format_seconds(u64 time, char buffer[SECONDS_MAX]);
#define as_seconds(time) format_seconds(time, (char[SECONDS_MAX]){})

#endif

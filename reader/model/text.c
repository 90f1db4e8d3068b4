// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/text.h"

static const char hex_digits[] = "0123456789abcdef";

const char *text_string(struct text *text)
{
	char *end = text_room(text, 0);

	if (!end)
		return "";
	*end = '\0';
	return text->items;
}

void put_format(struct text *text, const char *format, ...)
{
	va_list args;
	char *string;
	int len;

	va_start(args, format);
	len = vasprintf(&string, format, args);
	va_end(args);
	if (len < 0) {
		text->failed = true;
		return;
	}
	put_bytes(text, string, len);
	free(string);
}

void put_digits(struct text *text, u64 value, size_t width)
{
	char *to = text_room(text, width);

	if (!to)
		return;
	text->count += width;
	for (; width--; value /= 10)
		to[width] = (char)('0' + value % 10);
}

void put_decimal(struct text *text, u64 value)
{
	size_t width = 1;

	for (u64 rest = value; rest >= 10; rest /= 10)
		width++;
	put_digits(text, value, width);
}

void put_seconds(struct text *text, u64 time)
{
	put_decimal(text, time / NSEC_PER_SEC);
	put(text, ".");
	put_digits(text, time % NSEC_PER_SEC, 9);
}

void put_hex(struct text *text, u64 value)
{
	size_t len = 2 + (67 - __builtin_clzll(value | 1)) / 4;
	char *to = text_room(text, len);

	if (!to)
		return;
	text->count += len;
	to[0] = '0';
	to[1] = 'x';
	for (; len > 2; value >>= 4)
		to[--len] = hex_digits[value & 15];
}

void put_hex_bytes(struct text *text, const u8 *bytes, size_t len)
{
	char *to = text_room(text, 2 * len);

	if (!to)
		return;
	text->count += 2 * len;
	for (size_t i = 0; i < len; i++) {
		*to++ = hex_digits[bytes[i] >> 4];
		*to++ = hex_digits[bytes[i] & 15];
	}
}

void put_count(struct text *text, u64 count, const char *noun)
{
	put_decimal(text, count);
	put(text, " ");
	put(text, noun);
	if (count != 1)
		put(text, "s");
}

void put_size(struct text *text, u64 size)
{
	if (size < 10 << 10)
		put_count(text, size, "byte");
	else if (size < 1 << 20)
		put_format(text, "%.0f KiB", (double)size / (1 << 10));
	else
		put_format(text, "%.1f MiB", (double)size / (1 << 20));
}

void put_padding(struct text *text, size_t start, size_t width)
{
	size_t len = width - MIN(width, text->count - start);
	char *to = text_room(text, len);

	if (to) {
		memset(to, ' ', len);
		text->count += len;
	}
}

/* The length of the multi-byte character at @bytes, or 0 if that is not valid UTF-8. */
static size_t decode_utf8(const u8 *bytes, u32 *character)
{
	static const u32 least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t len = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	u32 value = bytes[0] & (0x7f >> len);

	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	for (size_t i = 1; i < len; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < least[len] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 0;
	*character = value;
	return len;
}

/* Counting those that break a line, or change the direction in which it is drawn. */
static bool is_control(u32 character)
{
	return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
	       (character >= 0x2028 && character <= 0x202e) ||
	       (character >= 0x2066 && character <= 0x2069);
}

/* Adds the character that starts at @bytes, and returns its length. */
static size_t put_escaped(struct text *text, const u8 *bytes, bool json)
{
	u32 character = bytes[0];
	size_t len = character < 0x80 ? 1 : decode_utf8(bytes, &character);

	if (len && !is_control(character)) {
		if (character == '\\' || (json && character == '"'))
			put(text, "\\");
		put_bytes(text, bytes, len);
	} else if (json) {
		put_format(text, "\\u%04x", len ? character : 0xfffd);
	} else {
		/* The rest of a control character is bad UTF-8, and gets the same. */
		put_format(text, "\\x%02x", bytes[0]);
		return 1;
	}
	return len ?: 1;
}

/* Whether any of eight bytes is other than plain ASCII, by the usual tricks with borrows. */
static bool needs_care(u64 word)
{
	const u64 ones = UINT64_MAX / 255;
	u64 quotes = word ^ ones * '"', backslashes = word ^ ones * '\\';

	return (word | (word + ones) | (word - ones * ' ') | (quotes - ones) |
		(backslashes - ones)) &
	       ones << 7;
}

static void put_safely(struct text *text, const char *name, bool json)
{
	size_t len = strlen(name);
	char *to = text_room(text, len + sizeof(u64));
	bool plain = true;
	u64 word;

	if (!to)
		return;
	memset(mempcpy(to, name, len), ' ', sizeof(word));
	for (size_t at = 0; plain && at < len; at += sizeof(word)) {
		memcpy(&word, to + at, sizeof(word));
		plain = !needs_care(word);
	}
	if (plain)
		text->count += len;
	while (!plain && *name)
		name += put_escaped(text, (const u8 *)name, json);
}

void put_name(struct text *text, const char *name)
{
	put_safely(text, name, false);
}

void put_json(struct text *text, const char *name)
{
	put_safely(text, name, true);
}

void put_located(struct text *text, const struct place *place, string_putter *put_string)
{
	put_string(text, place->name);
	if (place->offset) {
		put(text, "+");
		put_hex(text, place->offset);
	}
}

void put_place(struct text *text, const struct state *state, u64 addr, string_putter *put_string)
{
	struct place place;

	if (state_locate(state, addr, &place))
		put_located(text, &place, put_string);
	else
		put_hex(text, addr);
}

void put_task(struct text *text, const struct task *task)
{
	put_name(text, task->comm);
	put(text, "[");
	put_decimal(text, task->pid);
	put(text, "]");
}

const char *text_finish(struct text *text, char *buffer, size_t size)
{
	snprintf(buffer, size, "%s", text_string(text));
	free(text->items);
	return buffer;
}

const char *safe_name(const char *name, char safe[SAFE_MAX])
{
	char cut[SAFE_MAX / 4]; /* so that it fits with every byte escaped */
	struct text text = {};

	snprintf(cut, sizeof(cut), "%s", name);
	put_name(&text, cut);
	return text_finish(&text, safe, SAFE_MAX);
}

const char *format_seconds(u64 time, char buffer[SECONDS_MAX])
{
	struct text text = {};

	put_seconds(&text, time);
	return text_finish(&text, buffer, SECONDS_MAX);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <json-c/json.h>
#include <stdlib.h>

#include "print/text.h"
#include "unit.h"

#define assert_safe(name, safe) ck_assert_str_eq(safe_name(name, (char[SAFE_MAX]){}), safe)

START_TEST(only_printable_characters_reach_a_terminal)
{
	assert_safe("kworker/1:2 \"é€😀\"", "kworker/1:2 \"é€😀\"");
	assert_safe("\033[2J\r\n\x7f", "\\x1b[2J\\x0d\\x0a\\x7f");
	assert_safe("\\x1b", "\\\\x1b");
	assert_safe("\xc2\x9b", "\\xc2\\x9b");		/* the one-character CSI */
	assert_safe("\xc0\xaf", "\\xc0\\xaf");		/* overlong */
	assert_safe("\xed\xa0\x80", "\\xed\\xa0\\x80"); /* a surrogate */
	assert_safe("cut\xe2\x82", "cut\\xe2\\x82");
}
END_TEST

/* Names are scanned a word at a time, so try each byte in each position. */
START_TEST(json_holds_any_byte_anywhere)
{
	struct text text = {};

	for (int n = 0; n < 255 * 17; n++) {
		char name[] = "abcdefghijklmnopq", expected[32];
		int at = n % 17, byte = 1 + n / 17;
		struct json_object *parsed;

		name[at] = (char)byte;
		snprintf(expected, sizeof(expected), "%.*s%s%s", at, name,
			 byte < 0x80 ? (char[]){ name[at], 0 } : "\xef\xbf\xbd", name + at + 1);
		text.count = 0;
		put(&text, "\"");
		put_json(&text, name);
		put(&text, "\"");
		for (size_t i = 0; i < text.count; i++)
			expect(text.items[i] >= ' ' && text.items[i] < 0x7f, "raw %#x", byte);
		parsed = json_tokener_parse(text_string(&text));
		expect(parsed && !strcmp(json_object_get_string(parsed), expected), "%s",
		       text.items);
		json_object_put(parsed);
	}
	free(text.items);
}
END_TEST

START_TEST(numbers_are_as_printf_has_them)
{
	struct text text = {};
	char expected[64];
	u64 seed = 1;

	for (int i = 0; i < 6400; i++) {
		u64 value = random_next(&seed) >> i % 64;

		snprintf(expected, sizeof(expected), "%" PRIu64 "0x%" PRIx64, value, value);
		text.count = 0;
		put_decimal(&text, value);
		put_hex(&text, value);
		expect(!strcmp(text_string(&text), expected), "%s is not %s", text.items, expected);
	}
	free(text.items);
}
END_TEST

UNIT_SUITE(text)
{
	tcase_add_test(tests, only_printable_characters_reach_a_terminal);
	tcase_add_test(tests, json_holds_any_byte_anywhere);
	tcase_add_test(tests, numbers_are_as_printf_has_them);
}

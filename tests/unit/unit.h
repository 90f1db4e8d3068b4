/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A file of unit tests ends with
 *
 *	UNIT_SUITE(name)
 *	{
 *		tcase_add_test(tests, one_test);
 *	}
 *
 * Each test runs in a process and an empty directory of its own.
 */
#ifndef UNIT_H
#define UNIT_H

#include "model/util.h"
#include "synth/random.h"

/* Check has an obsolete macro of the same name as ours. */
#pragma push_macro("fail")
#undef fail
#include <check.h>
#pragma pop_macro("fail")

#define UNIT_SUITE(name)                                              \
	static void add_tests(TCase *tests);                          \
	__attribute__((constructor)) static void register_suite(void) \
	{                                                             \
		unit_register(#name, add_tests);                      \
	}                                                             \
	static void add_tests(TCase *tests)

void unit_register(const char *name, void (*add_tests)(TCase *tests));

/* The absolute path of a file in the source tree; it lasts until the next call. */
const char *source_path(const char *name);

/* Unlike Check's own, these cost nothing when they hold, so they suit loops. */
#define expect(condition, ...)                     \
	do {                                       \
		if (!(condition))                  \
			ck_abort_msg(__VA_ARGS__); \
	} while (0)

#define assert_ok(call)                                                     \
	do {                                                                \
		s64 result_ = (call);                                       \
                                                                            \
		expect(result_ >= 0, "%s: %s", #call, error_text(result_)); \
	} while (0)

/* @call must fail, with a message that holds @text. */
#define assert_fails(call, text)                                                  \
	do {                                                                      \
		s64 result_ = (call);                                             \
                                                                                  \
		expect(result_ < 0, "%s did not fail", #call);                    \
		expect(strstr(error_text(result_), text), "no '%s' in: %s", text, \
		       error_text(result_));                                      \
	} while (0)

#endif

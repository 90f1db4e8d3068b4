// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "print/printer.h"
#include "unit.h"

static struct printer *printer;
static struct state state;
static FILE *file;
static char *output;
static size_t size;

/* As for "watch", the state has no memory. */
static void start(enum print_format format)
{
	static const struct filter all;

	file = open_memstream(&output, &size);
	assert_ok(state_init(&state, STATE_SYMBOLS));
	assert_ok(printer_open(&printer, file, format, &all,
			       &(struct identity){ .machine = EM_X86_64 }));
}

static void tear_down(void)
{
	assert_ok(printer_close(printer));
	state_free(&state);
	fclose(file);
	free(output);
}

static void poke(u64 op)
{
	const struct poke item = { 0x1000, 1, (u8[]){ 0x48 }, (u8[]){ 0xcc } };
	const struct event event = { .op = op, .cause = "why", .pokes = { 1, &item } };

	assert_ok(printer_put(printer, &state, &event));
}

START_TEST(a_line_waits_for_the_flush)
{
	start(PRINT_SITES);
	poke(1);
	fflush(file);
	ck_assert_uint_eq(size, 0);
	assert_ok(printer_flush(printer));
	ck_assert_str_eq(output, "0.000000000  other  why  1 site  [0]\n"
				 "    0x1000                   .byte 48  ->  int3\n");
}
END_TEST

START_TEST(a_long_operation_outlasts_many_short_ones)
{
	start(PRINT_SUMMARY);
	for (u64 op = 2; op < 10002; op++) {
		poke(1);
		poke(op << 10); /* so that they collide in the index */
	}
	assert_ok(printer_flush(printer));
	ck_assert_ptr_eq(strstr(output, "0.000000000  other  why  10000 sites"), output);
	ck_assert_ptr_null(strstr(strchr(output, '\n'), "sites"));
}
END_TEST

/* Many operations, or one that never ends. */
START_TEST(what_is_held_back_is_bounded)
{
	const u64 sites = _i ? 1000000 : 100000;
	u64 lines = 0;

	start(PRINT_SITES);
	for (u64 i = 1; i <= sites; i++)
		poke(_i ? 1 : i);
	fflush(file);
	ck_assert_uint_gt(size, 0);
	assert_ok(printer_flush(printer));
	for (size_t i = 0; i < size; i++)
		lines += output[i] == '>';
	ck_assert_uint_eq(lines, sites);
}
END_TEST

UNIT_SUITE(printer)
{
	tcase_add_checked_fixture(tests, NULL, tear_down);
	tcase_add_test(tests, a_line_waits_for_the_flush);
	tcase_add_test(tests, a_long_operation_outlasts_many_short_ones);
	tcase_add_loop_test(tests, what_is_held_back_is_bounded, 0, 2);
}

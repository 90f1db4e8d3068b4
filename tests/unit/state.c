// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "model/names.h"
#include "model/state.h"
#include "unit.h"

#define TEXT   UINT64_C(0xffffffff81000000)
#define MODULE UINT64_C(0xffffffffc0000000)

static struct state state;

static void set_up(void)
{
	assert_ok(state_init(&state, STATE_MEMORY | STATE_SYMBOLS));
}

static void tear_down(void)
{
	state_free(&state);
}

static void region(enum event_type type, u64 addr, u64 size, enum region_kind kind,
		   const char *name)
{
	struct event event = { .type = type, .region = { addr, size, kind, 0, name } };

	assert_ok(state_apply(&state, &event));
}

static void poke(u64 addr, u32 len, bool fresh)
{
	static const u8 bytes[4 * MEMORY_PAGE] = { 1, 2, 3, 4 };
	struct poke item = { addr, len, fresh ? NULL : bytes, bytes };

	assert_ok(
		state_apply(&state, &(struct event){ .type = EVENT_POKES, .pokes = { 1, &item } }));
}

static void symbol(const char *module, u64 addr, const char *name, char type)
{
	assert_ok(symbols_add(state.symbols, module, &(struct symbol){ addr, name, type }, 1));
}

#define assert_name(addr, name) \
	ck_assert_str_eq(state_name(&state, addr, (char[PLACE_MAX]){}), name)

START_TEST(only_fresh_code_makes_a_page_known)
{
	u8 bytes[4];

	poke(TEXT + MEMORY_PAGE - 2, 4, false);
	ck_assert_ptr_null(memory_next_page(state.memory, &(u64){}));
	poke(TEXT + MEMORY_PAGE + 100, 1, true);
	poke(TEXT + MEMORY_PAGE - 2, 4, false);
	ck_assert_ptr_null(memory_page(state.memory, TEXT));
	ck_assert_uint_eq(memory_read(state.memory, TEXT + MEMORY_PAGE, bytes, 4), 4);
	ck_assert_mem_eq(bytes, "\3\4\0\0", 4);
	ck_assert_uint_eq(memory_read(state.memory, TEXT + 2 * MEMORY_PAGE - 1, bytes, 4), 1);
}

START_TEST(a_page_goes_with_the_last_region_that_touches_it)
{
	region(EVENT_REGION_ADD, MODULE, 3 * MEMORY_PAGE, REGION_POOL, "");
	region(EVENT_REGION_ADD, MODULE + MEMORY_PAGE + 64, 8, REGION_BPF_PROG, "prog");
	poke(MODULE, 3 * MEMORY_PAGE, true);
	region(EVENT_REGION_DEL, MODULE, 3 * MEMORY_PAGE, REGION_POOL, "");
	ck_assert_ptr_null(memory_page(state.memory, MODULE));
	ck_assert_ptr_nonnull(memory_page(state.memory, MODULE + MEMORY_PAGE));
	ck_assert_ptr_null(memory_page(state.memory, MODULE + 2 * MEMORY_PAGE));

	poke(MODULE + 100, 1, true);
	ck_assert_uint_eq(memory_page(state.memory, MODULE)[0], 0);
	region(EVENT_REGION_DEL, MODULE + MEMORY_PAGE + 64, 8, REGION_BPF_PROG, "");
	ck_assert_ptr_null(memory_page(state.memory, MODULE + MEMORY_PAGE));
}

START_TEST(the_innermost_region_names_an_address)
{
	region(EVENT_REGION_ADD, MODULE + 72, 16, REGION_BPF_PROG, "prog");
	region(EVENT_REGION_ADD, MODULE, MEMORY_PAGE, REGION_POOL, "");
	region(EVENT_REGION_ADD, MODULE + 64, 64, REGION_BPF_JIT, "jit");
	assert_name(MODULE + 71, "jit+0x7");
	assert_name(MODULE + 72, "prog");
	assert_name(MODULE + 88, "jit+0x18");
	assert_name(MODULE + 128, "pool+0x80");
	assert_name(MODULE + MEMORY_PAGE, "0xffffffffc0001000");
}

START_TEST(symbols_name_code_and_data)
{
	region(EVENT_REGION_ADD, TEXT, MEMORY_PAGE, REGION_KERNEL, "kernel");
	symbol("", TEXT + 0x9010, "last", 'b');
	symbol("", TEXT + 0x9000, "key", 'b');
	symbol("", TEXT + 16, "vfs_read", 'T');
	symbol("", TEXT + 16, "alias", 't');
	symbol("", 0x1000, "per_cpu", 'A');
	assert_name(TEXT + 1, "kernel+0x1");
	assert_name(TEXT + 21, "vfs_read+0x5");
	assert_name(TEXT + MEMORY_PAGE, "0xffffffff81001000");
	assert_name(TEXT + 0x9008, "key+0x8");
	assert_name(TEXT + 0x9010, "last");
	assert_name(MODULE, "0xffffffffc0000000");
}

START_TEST(symbols_go_with_their_module)
{
	region(EVENT_REGION_ADD, MODULE, 64, REGION_MODULE, "xfs");
	region(EVENT_REGION_ADD, MODULE + 0x1000, 64, REGION_MODULE_INIT, "xfs");
	symbol("xfs", MODULE + 0x1000, "xfs_init", 't');
	symbol("xfs", MODULE, "xfs_read", 't');
	symbol("xfs", MODULE + 0x2000, "xfs_key", 'b');
	region(EVENT_REGION_DEL, MODULE + 0x1000, 64, REGION_MODULE_INIT, "");
	assert_name(MODULE + 0x1000, "0xffffffffc0001000");

	/* A second load, which fails. */
	region(EVENT_REGION_ADD, MODULE + 0x8000, 64, REGION_MODULE, "xfs");
	region(EVENT_REGION_DEL, MODULE + 0x8000, 64, REGION_MODULE, "");
	assert_name(MODULE + 0x2000, "xfs_key");

	region(EVENT_REGION_DEL, MODULE, 64, REGION_MODULE, "");
	region(EVENT_REGION_ADD, MODULE, 64, REGION_MODULE, "ext4");
	assert_name(MODULE + 1, "ext4+0x1");
	assert_name(MODULE + 0x2000, "0xffffffffc0002000");
}

START_TEST(lookup_gives_every_candidate_once)
{
	definition_vector found = {};

	region(EVENT_REGION_ADD, TEXT, 100, REGION_KERNEL, "kernel");
	region(EVENT_REGION_ADD, MODULE, 64, REGION_BPF_JIT, "twin");
	region(EVENT_REGION_ADD, MODULE + 8, 20, REGION_BPF_PROG, "twin");
	for (int told = 0; told < 2; told++) {
		symbol("", TEXT, "twin", 't');
		symbol("", TEXT + 32, "twin", 't');
		symbol("", TEXT + 0x9000, "data", 'd');
	}
	assert_ok(state_lookup(&state, "twin", &found));
	ck_assert_uint_eq(found.count, 3);
	ck_assert(found.items[0].addr == TEXT && found.items[0].size == 32);
	ck_assert(found.items[1].addr == TEXT + 32 && found.items[1].size == 68);
	ck_assert(found.items[2].addr == MODULE + 8 && found.items[2].size == 20);
	free(found.items);
}

UNIT_SUITE(state)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, only_fresh_code_makes_a_page_known);
	tcase_add_test(tests, a_page_goes_with_the_last_region_that_touches_it);
	tcase_add_test(tests, the_innermost_region_names_an_address);
	tcase_add_test(tests, symbols_name_code_and_data);
	tcase_add_test(tests, symbols_go_with_their_module);
	tcase_add_test(tests, lookup_gives_every_candidate_once);
}

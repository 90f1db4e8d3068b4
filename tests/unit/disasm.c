// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <stdlib.h>

#include "print/compare.h"
#include "unit.h"

#define TEXT UINT64_C(0xffffffff81000000)

static struct disasm *disasm;
static struct state state;
static struct text text;

static void set_up(void)
{
	struct event event = { .type = EVENT_REGION_ADD,
			       .region = { TEXT, 0x2000, REGION_KERNEL, 0, "kernel" } };
	const struct symbol symbols[] = { { TEXT, "f", 'T' }, { TEXT + 0x1000, "g", 'T' } };

	assert_ok(state_init(&state, STATE_MEMORY | STATE_SYMBOLS));
	assert_ok(state_apply(&state, &event));
	assert_ok(symbols_add(state.symbols, "", symbols, ARRAY_SIZE(symbols)));
}

static void tear_down(void)
{
	disasm_close(disasm);
	state_free(&state);
	free(text.items);
}

static const char *insns(u64 offset, const char *bytes, size_t len)
{
	text.count = 0;
	put_insns(&text, disasm, &state,
		  &(struct code){ TEXT + offset, (const u8 *)bytes, len, len });
	return text_string(&text);
}

#define assert_insns(offset, bytes, expected) \
	ck_assert_str_eq(insns(offset, bytes, sizeof(bytes) - 1), expected)

START_TEST(x86_targets_are_named)
{
	assert_ok(disasm_open(&disasm, EM_X86_64));
	assert_insns(0x1000, "\xe8\xfb\xef\xff\xff", "call f");
	assert_insns(0x10, "\xeb\xfe", "jmp f+0x10");
	assert_insns(0x10, "\x0f\x84\xea\x0f\x00\x00", "je g");
	assert_insns(0x20, "\x0f\x84\xea\x0f\x00\x00", "je g+0x10");
	assert_insns(0x1000, "\x48\x8d\x05\xf9\xff\xff\xff", "lea rax, [g]");
	assert_insns(0, "\x66\x66\x66\x66\x90\x31\xc0\x31\xc0", "nop; xor eax, eax; xor eax, eax");
	assert_insns(0, "\x67\x48\x0f\xb9\x3a\xc3", "ud1; ret");
	assert_insns(0, "\xc3\xe8\x00", "ret; .byte e8 00");
}
END_TEST

START_TEST(arm64_targets_are_named)
{
	assert_ok(disasm_open(&disasm, EM_AARCH64));
	assert_insns(0x1000, "\x00\xfc\xff\x97", "bl f");
	assert_insns(0, "\x00\x04\x00\x14", "b g");
	assert_insns(0, "\x40\x00\x00\xb4", "cbz x0, f+0x8");
	assert_insns(8, "\x00\x00\x00\xb0", "adrp x0, g");
	assert_insns(0, "\x5f\x24\x03\xd5\x1f\x20\x03\xd5\xe9\x03\x1e\xaa",
		     "bti c; nop; mov x9, x30");
	assert_fails(disasm_open(&disasm, EM_MIPS), "does not know");
}
END_TEST

START_TEST(half_of_a_pointer_is_no_instruction)
{
	assert_ok(disasm_open(&disasm, EM_AARCH64));
	assert_insns(0, "\x00\x04\x00\x14\x00\x80\xff\xff", ".word 0x14000400; .word 0xffff8000");
	assert_ok(memory_write(state.memory, TEXT + 4, "\x00\x80\xff\xff", 4));
	assert_insns(0, "\x00\x04\x00\x14", ".word 0x14000400");
}
END_TEST

START_TEST(a_trampoline_gives_its_ops)
{
	/* The first load reaches outside the page, and the second its slot. */
	u8 page[64] = "\x48\x8b\x15\x00\x10\x00\x00\x48\x8b\x15\x01\x00\x00\x00\xc3"
		      "\x40\x30\x20\x82\xff\xff\xff\xff";

	ck_assert_uint_eq(arch_find(EM_X86_64)->trampoline_ops(page, 64, TEXT), 0xffffffff82203040);
	ck_assert_uint_eq(arch_find(EM_X86_64)->trampoline_ops(page, 22, TEXT), 0);
	ck_assert_uint_eq(arch_find(EM_AARCH64)->trampoline_ops(page, 64, TEXT), 0);
}
END_TEST

START_TEST(one_stray_byte_shows_its_instruction)
{
	const u8 code[] = "\x55\x48\x83\xec\x20\xc3";

	assert_ok(disasm_open(&disasm, EM_X86_64));
	assert_ok(memory_write(state.memory, TEXT, code, sizeof(code)));
	assert_ok(put_differences(
		&text, disasm, &state,
		&(struct difference){ TEXT + 4, 1, code + 4, (u8[]){ 0x28 }, NULL }));
	ck_assert_str_eq(text_string(&text),
			 "    f+0x1                    sub rsp, 0x20  ->  sub rsp, 0x28\n");
}
END_TEST

static int mend(const struct difference *difference, void *image)
{
	u8 *at = (u8 *)image + (difference->addr - TEXT);

	expect(!memcmp(at, difference->old, difference->len), "the old bytes are wrong");
	expect(memcmp(at, difference->new, difference->len) != 0, "there is no difference");
	memcpy(at, difference->new, difference->len);
	put_difference(&text, disasm, &state, difference);
	return 0;
}

START_TEST(differences_add_up_to_the_change_in_any_bytes)
{
	static const u8 likely[] = { 0xcc, 0xe8, 0xeb, 0x66, 0x90, 0x00, 0x14 };
	u8 old[256], new[256], image[256];
	u64 seed = 1;

	assert_ok(disasm_open(&disasm, _i ? EM_AARCH64 : EM_X86_64));
	for (u64 round = 0; round < 500; round++) {
		for (size_t i = 0; i < sizeof(old); i++) {
			u64 dice = random_next(&seed);

			old[i] = dice & 1 ? likely[(dice >> 8) % sizeof(likely)] : dice >> 8;
			new[i] = (dice >> 32) % (1 + round % 40) ? old[i] : dice >> 16;
		}
		memcpy(image, old, sizeof(old));
		assert_ok(compare_code(disasm, &state,
				       &(struct difference){ TEXT, sizeof(old), old, new, NULL },
				       mend, image));
		expect(!memcmp(image, new, sizeof(new)), "round %" PRIu64 " missed a byte", round);
	}
}
END_TEST

UNIT_SUITE(disasm)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, x86_targets_are_named);
	tcase_add_test(tests, arm64_targets_are_named);
	tcase_add_test(tests, half_of_a_pointer_is_no_instruction);
	tcase_add_test(tests, a_trampoline_gives_its_ops);
	tcase_add_test(tests, one_stray_byte_shows_its_instruction);
	tcase_add_loop_test(tests, differences_add_up_to_the_change_in_any_bytes, 0, 2);
}

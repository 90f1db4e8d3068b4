// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "synth/kernel.h"
#include "synth/random.h"
#include "synth/synth.h"

#define TRACER (SYNTH_TEXT + 0x10)

static const char *const first_names[] = { "vfs_read", "schedule", "cleanup", "cleanup" };
static const char *const words[] = { "alloc", "free",  "page",	"inode", "sock",  "tcp",
				     "task",  "queue", "lock",	"init",	 "read",  "write",
				     "dev",   "irq",   "timer", "map",	 "flush", "update" };

static u64 here(const struct code *code)
{
	return code->addr + code->bytes.count;
}

static void emit(struct code *code, u64 word, size_t len)
{
	if (vector_reserve(&code->bytes, len))
		abort();
	memcpy(code->bytes.items + code->bytes.count, &word, len);
	code->bytes.count += len;
}

static void emit_toggle(struct code *code, toggles *list, u8 len, u64 nop, u64 branch)
{
	struct toggle toggle = { .addr = here(code), .len = len };

	memcpy(toggle.bytes[0], &nop, len);
	memcpy(toggle.bytes[1], &branch, len);
	if (vector_push(list, toggle))
		abort();
	emit(code, nop, len);
}

static void emit_x86_instruction(struct code *code, u64 dice)
{
	u64 registers = dice >> 8 & 0x3f, offset = dice >> 16 & 0x78;

	if (dice % 8 < 3) /* mov between registers */
		emit(code, 0xc08948 | registers << 16, 3);
	else if (dice % 8 < 6) /* load from near %rbx */
		emit(code, 0x438b48 | (registers & 0x18) << 16 | offset << 24, 4);
	else if (dice % 8 < 7) /* test %eax,%eax; jne to the next */
		emit(code, 0x0075c085, 4);
	else /* call */
		emit(code, 0xe8 | (dice >> 24 & 0xfff0) << 8, 5);
}

static void emit_x86_function(struct code *code, u64 dice, u64 *seed)
{
	const u64 nop5 = 0x0000441f0f;
	u64 length = 8 + (dice >> 8) % 32;

	if (dice & 1)
		emit_toggle(code, &code->entries, 5, nop5, 0xe8 | (TRACER - here(code) - 5) << 8);
	emit(code, 0x53, 1);
	if (dice & 2 && dice & 4)
		emit_toggle(code, &code->jumps, dice & 8 ? 5 : 2, dice & 8 ? nop5 : 0x9066,
			    dice & 8 ? 0xe9 | (dice >> 32 & 0x3ff) << 8 :
				       0xeb | (dice >> 32 & 0x1f) << 8);
	while (length--)
		emit_x86_instruction(code, random_next(seed));
	emit(code, 0xc35b, 2);
	while (here(code) % 16)
		emit(code, 0xcc, 1);
}

static void emit_arm64_function(struct code *code, u64 dice, u64 *seed)
{
	const u64 nop = 0xd503201f;
	u64 length = 8 + (dice >> 8) % 32;

	if (dice & 1)
		emit_toggle(code, &code->entries, 4, nop,
			    0x94000000 | ((TRACER - here(code)) >> 2 & 0x3ffffff));
	if (dice & 2 && dice & 4)
		emit_toggle(code, &code->jumps, 4, nop, 0x14000001 + (dice >> 32) % length);
	while (length--) /* add */
		emit(code, 0x91000000 | (random_next(seed) & 0x6063), 4);
	emit(code, 0xd65f03c0, 4);
}

void code_add_symbol(struct code *code, u64 addr, char type, const char *format, ...)
{
	va_list args;
	char *name;

	va_start(args, format);
	if (vasprintf(&name, format, args) < 0 ||
	    vector_push(&code->symbols, (struct symbol){ addr, name, type }))
		abort();
	va_end(args);
}

void code_make(struct code *code, u64 addr, u32 functions, const char *prefix, bool arm64,
	       u64 *seed)
{
	*code = (struct code){ .addr = addr };
	for (u32 i = 0; i < functions; i++) {
		u64 dice = random_next(seed);

		if (!*prefix && i < ARRAY_SIZE(first_names)) {
			code_add_symbol(code, here(code), i < 2 ? 'T' : 't', "%s", first_names[i]);
			dice |= 0xf;
		} else {
			code_add_symbol(code, here(code), dice & 16 ? 'T' : 't', "%s%s_%s_%s_%u",
					prefix, words[(dice >> 40) % ARRAY_SIZE(words)],
					words[(dice >> 48) % ARRAY_SIZE(words)],
					words[(dice >> 56) % ARRAY_SIZE(words)], i);
		}
		(arm64 ? emit_arm64_function : emit_x86_function)(code, dice, seed);
	}
	while (code->bytes.count % 4096)
		emit(code, arm64 ? 0 : 0xcc, 1);
}

void code_free(struct code *code)
{
	vector_for_each(symbol, &code->symbols)
		free((char *)symbol->name);
	free(code->symbols.items);
	free(code->bytes.items);
	free(code->entries.items);
	free(code->jumps.items);
	*code = (struct code){};
}

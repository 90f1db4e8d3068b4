// SPDX-License-Identifier: GPL-2.0-only
#include <capstone.h>
#include <stdlib.h>

#include "query/disasm.h"

#define CACHE_BITS 10

/* What some bytes mean, where that is the same at any address. */
struct cached {
	u8 bytes[INSN_MAX];
	u8 known;
	u8 len;
	char text[47];
};

struct disasm {
	const struct arch *arch;
	csh capstone;
	cs_insn *insn, *moved;
	struct cached cache[1 << CACHE_BITS];
};

int disasm_open(struct disasm **result, u16 machine)
{
	const struct arch *arch = arch_find(machine);
	struct disasm *disasm;
	cs_err err;

	if (!arch)
		return fail_unknown_machine(machine);
	disasm = calloc(1, sizeof(*disasm));
	if (!disasm)
		return fail_memory();
	disasm->arch = arch;
	err = cs_open(arch->capstone_arch, arch->capstone_mode, &disasm->capstone);
	if (err) {
		free(disasm);
		return fail(ENOTSUP, "cannot disassemble %s: %s", arch->name, cs_strerror(err));
	}
	disasm->insn = cs_malloc(disasm->capstone);
	disasm->moved = cs_malloc(disasm->capstone);
	if (!disasm->insn || !disasm->moved) {
		disasm_close(disasm);
		return fail_memory();
	}
	*result = disasm;
	return 0;
}

void disasm_close(struct disasm *disasm)
{
	if (!disasm)
		return;
	if (disasm->insn)
		cs_free(disasm->insn, 1);
	if (disasm->moved)
		cs_free(disasm->moved, 1);
	cs_close(&disasm->capstone);
	free(disasm);
}

const struct arch *disasm_arch(const struct disasm *disasm)
{
	return disasm->arch;
}

static bool decode(struct disasm *disasm, const u8 *bytes, size_t known, u64 addr, cs_insn *insn)
{
	return cs_disasm_iter(disasm->capstone, &bytes, &known, &addr, insn);
}

size_t insn_length(struct disasm *disasm, const u8 *bytes, size_t known)
{
	size_t len = disasm->arch->decode(bytes, known, 0).len;

	if (len)
		return len;
	if (decode(disasm, bytes, known, 0, disasm->insn))
		return disasm->insn->size;
	return MIN(known, disasm->arch->insn_align);
}

/* An operand that moves with the instruction is a target, and always comes last. */
static bool put_with_target(struct text *text, struct disasm *disasm, const struct state *state)
{
	const cs_insn *insn = disasm->insn;
	const char *last = strrchr(insn->op_str, ' ');

	if (!decode(disasm, insn->bytes, insn->size, insn->address ^ 0x10000, disasm->moved) ||
	    !strcmp(insn->op_str, disasm->moved->op_str))
		return false;
	last = last ? last + 1 : insn->op_str;
	put_bytes(text, insn->op_str, last - insn->op_str);
	put_place(text, state, strtoull(last + (*last == '#'), NULL, 0), put_name);
	return true;
}

/* Turns "[rip + 0x1234]" into "[jiffies]". */
static bool put_with_data(struct text *text, struct disasm *disasm, const struct state *state)
{
	const char *prefix = disasm->arch->pc_operand;
	const cs_insn *insn = disasm->insn;
	const char *operand = prefix ? strstr(insn->op_str, prefix) : NULL, *sign;
	char *rest;
	u64 offset;

	if (!operand)
		return false;
	sign = operand + strlen(prefix);
	offset = strtoull(sign + 1, &rest, 0);
	put_bytes(text, insn->op_str, operand + 1 - insn->op_str);
	put_place(text, state, insn->address + insn->size + (*sign == '-' ? -offset : offset),
		  put_name);
	put(text, rest);
	return true;
}

/* Adds disasm->insn.  Returns whether it would read the same at any address. */
static bool put_decoded(struct text *text, struct disasm *disasm, const struct state *state)
{
	const cs_insn *insn = disasm->insn;

	put(text, insn->mnemonic);
	if (!*insn->op_str || !strcmp(insn->mnemonic, "nop"))
		return true;
	put(text, " ");
	if (put_with_target(text, disasm, state) || put_with_data(text, disasm, state))
		return false;
	put(text, insn->op_str);
	return true;
}

static struct cached *cache_slot(struct disasm *disasm, const u8 *bytes, size_t known)
{
	u32 hash = 0;

	for (size_t i = 0; i < known; i++)
		hash = (hash + bytes[i]) * 0x9e3779b1;
	return &disasm->cache[hash >> (32 - CACHE_BITS)];
}

/* Returns its length, or 0, having added nothing, if there is no instruction. */
static size_t put_insn(struct text *text, struct disasm *disasm, const struct state *state,
		       const u8 *bytes, size_t known, u64 addr)
{
	struct insn insn = disasm->arch->decode(bytes, known, addr);
	size_t start = text->count;
	struct cached *cached;

	if (insn.len) {
		put(text, insn.mnemonic);
		if (insn.target) {
			put(text, " ");
			put_place(text, state, insn.target, put_name);
		}
		return insn.len;
	}
	cached = cache_slot(disasm, bytes, known);
	if (cached->known == known && !memcmp(cached->bytes, bytes, known)) {
		put(text, cached->text);
		return cached->len;
	}
	if (!decode(disasm, bytes, known, addr, disasm->insn))
		return 0;
	if (put_decoded(text, disasm, state) && !text->failed &&
	    text->count - start < sizeof(cached->text)) {
		*cached = (struct cached){ .known = known, .len = disasm->insn->size };
		memcpy(cached->bytes, bytes, known);
		memcpy(cached->text, text->items + start, text->count - start);
	}
	return disasm->insn->size;
}

void put_raw_bytes(struct text *text, const u8 *bytes, size_t len)
{
	put(text, ".byte");
	for (size_t i = 0; i < len; i++) {
		put(text, " ");
		put_hex_bytes(text, bytes + i, 1);
	}
}

/* ftrace and BPF keep pointers among the instructions, and patch them a word at a time. */
static size_t put_if_pointer(struct text *text, const struct arch *arch, const struct state *state,
			     const u8 *bytes, size_t known, u64 addr)
{
	u64 upper = addr | 4;
	u32 word = 0;

	if (!arch->pointer_mark || known < 4)
		return 0;
	if (upper - addr + 4 <= known)
		word = load32(bytes + (upper - addr));
	else if (state->memory)
		memory_read(state->memory, upper, &word, sizeof(word));
	if ((word & arch->pointer_mark) != arch->pointer_mark)
		return 0;
	put(text, ".word ");
	put_hex(text, load32(bytes));
	return 4;
}

void put_insns(struct text *text, struct disasm *disasm, const struct state *state,
	       const struct code *code)
{
	for (size_t at = 0, len; at < code->len; at += len) {
		const u8 *bytes = code->bytes + at;
		bool trap = *bytes == disasm->arch->trap_byte;
		size_t known = trap ? 1 : MIN(code->known - at, INSN_MAX);

		if (at)
			put(text, "; ");
		len = put_if_pointer(text, disasm->arch, state, bytes, known, code->addr + at);
		if (!len)
			len = put_insn(text, disasm, state, bytes, known, code->addr + at);
		if (!len)
			put_raw_bytes(text, bytes, code->len - at);
		/* Behind a breakpoint lies the rest of the instruction that it replaced. */
		if (!len || trap)
			return;
	}
}

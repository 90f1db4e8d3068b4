// SPDX-License-Identifier: GPL-2.0-only
#include <capstone.h>
#include <elf.h>
#include <string.h>

#include "model/arch.h"

/* The displacement is the last @width bytes of the instruction, and counts from its end. */
static u64 x86_target(const u8 *code, u32 len, u32 width, u64 addr)
{
	s64 offset = width == 1 ? (int8_t)code[len - 1] : (s32)load32(code + len - 4);

	return addr + len + offset;
}

/* The kernel's traps for warnings and CFI.  Capstone 4 misses their ModRM byte. */
static u32 x86_ud1_length(const u8 *code, size_t len)
{
	static const u8 displacement[] = { 0, 1, 4, 0 }; /* by ModRM.mod */
	u32 at = code[0] == 0x67;

	at += at < len && (code[at] & 0xf0) == 0x40;
	if (at + 3 > len || code[at] != 0x0f || code[at + 1] != 0xb9)
		return 0;
	at += 3 + displacement[code[at + 2] >> 6];
	return at <= len ? at : 0;
}

static struct insn x86_decode(const u8 *code, size_t len, u64 addr)
{
	if (len >= 5 && (code[0] == 0xe8 || code[0] == 0xe9))
		return (struct insn){ code[0] == 0xe8 ? "call" : "jmp", 5,
				      x86_target(code, 5, 4, addr) };
	if (len >= 2 && code[0] == 0xeb)
		return (struct insn){ "jmp", 2, x86_target(code, 2, 1, addr) };
	if (len >= 5 && !memcmp(code, "\x0f\x1f\x44\x00\x00", 5))
		return (struct insn){ "nop", 5, 0 };
	if (len >= 2 && !memcmp(code, "\x66\x90", 2))
		return (struct insn){ "nop", 2, 0 };
	return (struct insn){ "ud1", x86_ud1_length(code, len), 0 };
}

/* The trampoline keeps the pointer behind its code, and loads it as the third argument. */
static u64 x86_trampoline_ops(const u8 *code, size_t len, u64 addr)
{
	static const u8 load_rdx[] = { 0x48, 0x8b, 0x15 }; /* mov rdx, [rip + disp32] */
	const u32 load_len = sizeof(load_rdx) + 4;

	for (size_t at = 0; at + load_len + sizeof(u64) <= len; at++) {
		u64 slot;

		if (memcmp(code + at, load_rdx, sizeof(load_rdx)) != 0)
			continue;
		slot = x86_target(code + at, load_len, 4, addr + at) - addr;
		if (slot >= at + load_len && slot <= len - sizeof(u64))
			return load64(code + slot);
	}
	return 0;
}

static struct insn arm64_decode(const u8 *code, size_t len, u64 addr)
{
	static const char *const hints[128] = {
		[0] = "nop",	[25] = "paciasp", [29] = "autiasp",
		[34] = "bti c", [36] = "bti j",	  [38] = "bti jc",
	};
	u32 word = len >= 4 ? load32(code) : 0;

	/* The low 26 bits of a branch are a signed count of words. */
	if ((word & 0x7c000000) == 0x14000000)
		return (struct insn){ word >> 31 ? "bl" : "b", 4, addr + (s32)(word << 6) / 16 };
	if ((word & 0xfffff01f) == 0xd503201f && hints[word >> 5 & 127])
		return (struct insn){ hints[word >> 5 & 127], 4, 0 };
	return (struct insn){};
}

static u64 no_trampolines(const u8 *, size_t, u64)
{
	return 0;
}

static const struct arch architectures[] = {
	{
		.machine = EM_X86_64,
		.name = "x86_64",
		.capstone_arch = CS_ARCH_X86,
		.capstone_mode = CS_MODE_64,
		.insn_align = 1,
		.trap_byte = 0xcc,
		.breakpoint = 0xcc,
		.pc_operand = "[rip ",
		.decode = x86_decode,
		.trampoline_ops = x86_trampoline_ops,
	},
	{
		.machine = EM_AARCH64,
		.name = "aarch64",
		.capstone_arch = CS_ARCH_ARM64,
		.capstone_mode = CS_MODE_LITTLE_ENDIAN,
		.insn_align = 4,
		.trap_byte = -1,
		.breakpoint = 0xd4200080,
		.pointer_mark = 0xfff00000,
		.decode = arm64_decode,
		.trampoline_ops = no_trampolines,
	},
};

const struct arch *arch_find(u16 machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i].machine == machine)
			return &architectures[i];
	return NULL;
}

const struct arch *arch_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (!strcmp(architectures[i].name, name))
			return &architectures[i];
	return NULL;
}

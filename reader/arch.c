// SPDX-License-Identifier: GPL-2.0-only
#include <capstone.h>
#include <elf.h>
#include <endian.h>
#include <string.h>

#include "arch.h"

static u32 load32(const u8 *bytes)
{
	u32 value;

	memcpy(&value, bytes, sizeof(value));
	return le32toh(value);
}

/* The displacement is the last @width bytes of the instruction, and counts from its end. */
static u64 x86_target(const u8 *code, u32 len, u32 width, u64 addr)
{
	s64 offset = width == 1 ? (int8_t)code[len - 1] : (s32)load32(code + len - 4);

	return addr + len + offset;
}

static bool x86_decode_branch(const u8 *code, size_t len, u64 addr, struct branch *branch)
{
	if (len >= 5 && (code[0] == 0xe8 || code[0] == 0xe9))
		*branch = (struct branch){ code[0] == 0xe8 ? "call" : "jmp",
					   x86_target(code, 5, 4, addr), 5 };
	else if (len >= 2 && code[0] == 0xeb)
		*branch = (struct branch){ "jmp", x86_target(code, 2, 1, addr), 2 };
	else
		return false;
	return true;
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
			return load32(code + slot) | (u64)load32(code + slot + 4) << 32;
	}
	return 0;
}

static bool arm64_decode_branch(const u8 *code, size_t len, u64 addr, struct branch *branch)
{
	u32 word = len >= 4 ? load32(code) : 0;

	if ((word & 0x7c000000) != 0x14000000)
		return false;
	/* The low 26 bits are a signed count of words. */
	*branch = (struct branch){ word >> 31 ? "bl" : "b", addr + (s32)(word << 6) / 16, 4 };
	return true;
}

static u64 no_trampolines(const u8 *code, size_t len, u64 addr)
{
	(void)code;
	(void)len;
	(void)addr;
	return 0;
}

static const struct arch architectures[] = {
	{
		.machine = EM_X86_64,
		.name = "x86_64",
		.capstone_arch = CS_ARCH_X86,
		.capstone_mode = CS_MODE_64,
		.insn_align = 1,
		.decode_branch = x86_decode_branch,
		.trampoline_ops = x86_trampoline_ops,
	},
	{
		.machine = EM_AARCH64,
		.name = "aarch64",
		.capstone_arch = CS_ARCH_ARM64,
		.capstone_mode = CS_MODE_LITTLE_ENDIAN,
		.insn_align = 4,
		.decode_branch = arm64_decode_branch,
		.trampoline_ops = no_trampolines,
	},
};

const struct arch *arch_find(u16 machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i].machine == machine)
			return &architectures[i];
	set_failure(ENOTSUP, false,
		    "ELF machine %u is an architecture that this textpoke does not know", machine);
	return NULL;
}

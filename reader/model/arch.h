/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the reader knows about one architecture.  The journal chooses it,
 * never the compiler, so that any machine reads any journal.
 */
#ifndef MODEL_ARCH_H
#define MODEL_ARCH_H

#include "model/util.h"

#define INSN_MAX 15 /* bytes, on any of them */

struct insn {
	const char *mnemonic;
	u32 len;    /* 0 if it was not recognised */
	u64 target; /* of a jump or call, or 0 */
};

struct arch {
	u16 machine;	  /* EM_* */
	const char *name; /* as uname -m prints it */
	int capstone_arch, capstone_mode;
	u32 insn_align;
	int trap_byte;	/* a breakpoint that overwrites only part of an instruction, or -1 */
	u32 breakpoint; /* what a kprobe writes, in insn_align bytes */

	/* Bits that the upper word of a kernel pointer has and no instruction does, or 0. */
	u32 pointer_mark;

	/* How Capstone starts an operand that is relative to the next instruction. */
	const char *pc_operand;

	/* Knows what patching writes, far faster than Capstone, and what Capstone 4 lacks. */
	struct insn (*decode)(const u8 *code, size_t len, u64 addr);

	/* The struct ftrace_ops that the trampoline at @addr serves, or 0.  Never NULL. */
	u64 (*trampoline_ops)(const u8 *code, size_t len, u64 addr);
};

/* Takes identity.machine.  Both return NULL for an unknown one. */
const struct arch *arch_find(u16 machine);
const struct arch *arch_named(const char *name);

static inline int fail_unknown_machine(u16 machine)
{
	return fail(ENOTSUP, "ELF machine %u is an architecture that this textpoke does not know",
		    machine);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the reader knows about one architecture.  The journal chooses it,
 * never the compiler, so that any machine reads any journal.
 */
#ifndef ARCH_H
#define ARCH_H

#include "util.h"

#define INSN_MAX 15 /* bytes, on any of them */

/* A jump or call to a fixed address. */
struct branch {
	const char *mnemonic;
	u64 target;
	u32 len;
};

struct arch {
	u16 machine;	  /* EM_* */
	const char *name; /* as uname -m prints it */
	int capstone_arch, capstone_mode;
	u32 insn_align;

	/* Decodes the branches that patching writes, far faster than Capstone does. */
	bool (*decode_branch)(const u8 *code, size_t len, u64 addr, struct branch *branch);

	/* The struct ftrace_ops that the trampoline at @addr serves, or 0.  Never NULL. */
	u64 (*trampoline_ops)(const u8 *code, size_t len, u64 addr);
};

/* Takes identity.machine.  Returns NULL, with a failure(), for an unknown one. */
const struct arch *arch_find(u16 machine);

#endif

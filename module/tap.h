/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A tap is a handler of ours on one of the kernel's functions.  Each mechanism
 * has a table of them, and attach.c attaches them all.
 */
#ifndef TEXTPOKE_TAP_H
#define TEXTPOKE_TAP_H

#include <linux/ptrace.h>

/* Not every kernel has the symbol; those that lack it do without the tap. */
#define TAP_OPTIONAL 0x01
/* Must run when a static key changes. */
#define TAP_PROVEN 0x02
/* A missed call costs a cause at most, or is noticed in another way. */
#define TAP_MAY_MISS 0x04
/* Used only if some TAP() has to be a kprobe, or is asked to. */
#define TAP_IF_DISARMABLE 0x08
/* Not tapped, but patched when ftrace gains or loses a user. */
#define TAP_BYSTANDER 0x10

/* Of a handler's registers, only those of the function's arguments mean anything. */
#define argument(regs, n) regs_get_kernel_argument(regs, n)

/*
 * A handler may be preempted, but must neither sleep nor call anything that is
 * tapped.  A function can have one TAP() and one TAP_CALL().
 */
struct tap {
	const char *symbol; /* NULL ends a table */
	unsigned int flags;
	const char *with;    /* the row is only for kernels that have this symbol */
	const char *without; /* and that lack this one */
	void (*enter)(struct pt_regs *regs);
	bool (*call)(struct pt_regs *regs);
	void (*leave)(void);
	unsigned long *addr;
};

/* clang-format off */
/* Runs on entry to the function.  Any of .flags, .with and .without may follow. */
#define TAP(symbol, enter_, ...) { symbol, .enter = enter_, __VA_ARGS__ }

/*
 * Runs on entry and, if that says so, on return.  It is always a kretprobe, and
 * so can be switched off from outside.
 */
#define TAP_CALL(symbol, call_, leave_, ...) { symbol, .call = call_, .leave = leave_, __VA_ARGS__ }

/* Only looks the symbol up, and stores its address unless @addr_ is NULL. */
#define TAP_SYMBOL(symbol, addr_, ...) { symbol, .addr = addr_, __VA_ARGS__ }
/* clang-format on */

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Tables of hooks, and the one piece of code that attaches them. */
#ifndef TEXTPOKE_HOOK_H
#define TEXTPOKE_HOOK_H

#include <linux/ptrace.h>

#include "textpoke_uapi.h"

/* Not every kernel has the symbol; those that lack it do without the hook. */
#define HOOK_OPTIONAL 0x01
/* Used, and then required, only if the entry before it is absent. */
#define HOOK_OR 0x02
/* Used, and then required, only if the entry before it is in use. */
#define HOOK_AND 0x04
/* Must run when a static key changes. */
#define HOOK_PROVEN 0x08
/* A missed call costs a cause at most, or is noticed in another way. */
#define HOOK_MAY_MISS 0x10
/* Used only if an earlier HOOK() had to be a kprobe, or was asked to. */
#define HOOK_IF_DISARMABLE 0x20
/* Not hooked, but patched when ftrace gains or loses a user. */
#define HOOK_BYSTANDER 0x40

/* Of a handler's registers, only those of the function's arguments mean anything. */
#define argument(regs, n) regs_get_kernel_argument(regs, n)

/* A handler may be preempted, but must neither sleep nor call anything that is hooked. */
struct hook {
	const char *symbol; /* NULL ends a table */
	unsigned int flags;
	void (*enter)(struct pt_regs *regs);
	bool (*call)(struct pt_regs *regs);
	void (*leave)(void);
	unsigned long *addr;
};

/* clang-format off */
/* Runs on entry to the function. */
#define HOOK(symbol, enter_, flags) { symbol, flags, .enter = enter_ }

/*
 * Runs on entry and, if that says so, on return.  It is always a kretprobe, and
 * so can be switched off from outside.
 */
#define HOOK_CALL(symbol, call_, leave_, flags) { symbol, flags, .call = call_, .leave = leave_ }

/* Only looks the symbol up, and stores its address unless @addr_ is NULL. */
#define HOOK_SYMBOL(symbol, addr_, flags) { symbol, flags, .addr = addr_ }
/* clang-format on */

extern const struct hook generic_hooks[];

/* Finds every symbol, or refuses this kernel. */
int hooks_init(bool by_kprobe);
void hooks_exit(void);

/*
 * Under the consumers' lock.  hooks_detach() also undoes a failed attempt; if it
 * fails itself, the kernel may call the hooks for ever.
 */
int hooks_attach(void);
int hooks_detach(void);
void hooks_report_missed(void);
void hooks_info(struct textpoke_info *info);

/* Names the hook that let the self-test down, and returns an error. */
int hooks_blame(void);

bool hooks_are_disarmable(void);
int hooks_describe(struct textpoke_hook *description);

/* Steps through the sites that attaching patches; returns 0 after the last. */
unsigned long hooks_next_site(unsigned int *cursor);

#endif

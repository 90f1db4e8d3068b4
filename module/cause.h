/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Who changes code, and why.  The functions that write do not know, so taps
 * further up leave a claim, which the tap on the write looks up.
 *
 * All of this is called from taps, for the task that they run in.
 */
#ifndef TEXTPOKE_CAUSE_H
#define TEXTPOKE_CAUSE_H

#include <linux/sched.h>

#include "cause_types.h"
#include "textpoke_uapi.h"

/* Makes it a cause for the current task, in no operation yet. */
static inline void cause_set(struct cause *cause, enum textpoke_mechanism mechanism,
			     enum textpoke_action action, unsigned long addr)
{
	cause->op = 0;
	cause->addr = addr;
	cause->name = NULL;
	cause->pid = current->tgid;
	cause->tid = current->pid;
	memcpy(cause->comm, current->comm, sizeof(cause->comm));
	cause->mechanism = mechanism;
	cause->action = action;
	cause->kthread = current->flags & PF_KTHREAD;
}

static inline struct cause cause_of(enum textpoke_mechanism mechanism, enum textpoke_action action,
				    unsigned long addr)
{
	struct cause cause;

	cause_set(&cause, mechanism, action, addr);
	return cause;
}

u64 cause_new_op(void);

/* Each task has one claim of each type, which the next one replaces. */
enum claim_type {
	CLAIM_RANGE,  /* its writes to a range */
	CLAIM_NEXT,   /* its next writes, wherever they go */
	CLAIM_CODE,   /* the next new code that it puts in place */
	CLAIM_FILTER, /* the same, for a classic filter */
	CLAIM_BULK,   /* a range that it fills in pieces, with new code or with poison */
	CLAIM_SCOPE,  /* all that it does until a function returns */
	CLAIM_OBJECT, /* the BPF program or struct_ops map whose code it is making */
	CLAIM_TYPES
};

struct claim {
	struct cause cause;
	unsigned long addr, size; /* CLAIM_RANGE and CLAIM_BULK */
	unsigned int count;	  /* the others: uses left, or depth */
	enum textpoke_kind kind;  /* of the region that new code makes */
};

/* Copies the claim, name and all. */
void cause_claim(enum claim_type type, const struct claim *claim);

/* The task is about to write at @addr, for @cause, unless a claim says better. */
void claim_range(struct cause cause, unsigned long addr, unsigned long size);

/* The next new code that the task puts in place makes a region of that kind. */
void claim_code(struct cause cause, enum textpoke_kind kind);

/* Copies out the current task's claim, if it has one.  The name lasts for the tap. */
bool cause_find(enum claim_type type, struct claim *claim);

/* Uses a claim once, or leaves a scope. */
void cause_release(enum claim_type type);

/* Takes the cause of a write to existing code from the claims, or leaves @cause alone. */
bool cause_of_write(unsigned long addr, struct cause *cause);

/* Whether some task has lately been robbed of its claim on a write. */
bool cause_may_be_lost(void);

/* Ends every task's claim on a range that starts in memory that is being freed. */
void cause_drop_ranges(unsigned long addr, unsigned long size);

/* Call before the taps attach; and with @in_use, when they have missed calls. */
void cause_forget(bool in_use);

#endif

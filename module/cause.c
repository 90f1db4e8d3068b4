// SPDX-License-Identifier: GPL-2.0-only
#include <linux/list.h>
#include <linux/spinlock.h>

#include "cause.h"

/* When more tasks than this hold claims, the stalest loses its cause. */
#define NR_CLAIMANTS 128

struct claimant {
	struct list_head link;
	const struct task_struct *task; /* compared, never followed */
	pid_t tid;
	struct claim claims[CLAIM_TYPES];
	char names[CLAIM_TYPES][TEXTPOKE_NAME_LEN];
};

/*
 * Guards the claimants.  It is an arch_spinlock_t because lockdep takes a kprobe's
 * breakpoint for an NMI; but no tap can run inside another.
 */
static arch_spinlock_t lock = __ARCH_SPIN_LOCK_UNLOCKED;

static struct claimant claimants[NR_CLAIMANTS];
static LIST_HEAD(recent); /* the latest first */
static unsigned int nr_claimants;

u64 cause_new_op(void)
{
	static atomic64_t last_op;

	return atomic64_inc_return(&last_op);
}

static void lock_claims(void)
{
	preempt_disable_notrace();
	arch_spin_lock(&lock);
}

static void unlock_claims(void)
{
	arch_spin_unlock(&lock);
	preempt_enable_notrace();
}

static struct claimant *find_claimant(void)
{
	struct claimant *claimant;

	list_for_each_entry(claimant, &recent, link) {
		if (claimant->task == current && claimant->tid == current->pid) {
			list_move(&claimant->link, &recent);
			return claimant;
		}
	}
	return NULL;
}

static struct claimant *add_claimant(void)
{
	struct claimant *claimant;

	if (nr_claimants < NR_CLAIMANTS) {
		claimant = &claimants[nr_claimants++];
		list_add(&claimant->link, &recent);
	} else {
		claimant = list_last_entry(&recent, struct claimant, link);
		list_move(&claimant->link, &recent);
	}
	claimant->task = current;
	claimant->tid = current->pid;
	memset(claimant->claims, 0, sizeof(claimant->claims));
	return claimant;
}

void cause_claim(enum claim_type type, const struct claim *claim)
{
	struct claimant *claimant;
	struct claim *copy;

	lock_claims();
	claimant = find_claimant() ?: add_claimant();
	copy = &claimant->claims[type];
	*copy = *claim;
	copy->count = claim->count ?: 1;
	if (claim->cause.name && claim->cause.name != claimant->names[type]) {
		strscpy(claimant->names[type], claim->cause.name, TEXTPOKE_NAME_LEN);
		copy->cause.name = claimant->names[type];
	}
	unlock_claims();
}

void claim_range(struct cause cause, unsigned long addr, unsigned long size)
{
	cause.op = cause.op ?: cause_new_op();
	/* A claim on new code that is still there is of something that failed. */
	cause_release(CLAIM_CODE);
	cause_claim(CLAIM_RANGE, &(struct claim){ .cause = cause, .addr = addr, .size = size });
}

void claim_code(struct cause cause, enum textpoke_kind kind)
{
	cause_claim(CLAIM_CODE, &(struct claim){ .cause = cause, .kind = kind });
}

bool cause_find(enum claim_type type, struct claim *claim)
{
	struct claimant *claimant;
	bool found;

	lock_claims();
	claimant = find_claimant();
	found = claimant && claimant->claims[type].count;
	if (found)
		*claim = claimant->claims[type];
	unlock_claims();
	return found;
}

void cause_release(enum claim_type type)
{
	struct claimant *claimant;

	lock_claims();
	claimant = find_claimant();
	if (claimant && claimant->claims[type].count)
		claimant->claims[type].count--;
	unlock_claims();
}

static bool take_cause(struct claim *claims, unsigned long addr, struct cause *cause)
{
	struct claim *range = &claims[CLAIM_RANGE], *next = &claims[CLAIM_NEXT];

	if (next->count) {
		next->count--;
		*cause = next->cause;
		cause->addr = addr;
		cause->op = cause_new_op();
	} else if (range->count && addr - range->addr < range->size) {
		*cause = range->cause;
	} else if (claims[CLAIM_SCOPE].count) {
		*cause = claims[CLAIM_SCOPE].cause;
	} else {
		return false;
	}
	return true;
}

bool cause_of_write(unsigned long addr, struct cause *cause)
{
	struct claimant *claimant;
	bool found;

	lock_claims();
	claimant = find_claimant();
	found = claimant && take_cause(claimant->claims, addr, cause);
	unlock_claims();
	return found;
}

void cause_drop_ranges(unsigned long addr, unsigned long size)
{
	struct claimant *claimant;

	lock_claims();
	list_for_each_entry(claimant, &recent, link)
		if (claimant->claims[CLAIM_RANGE].addr - addr < size)
			claimant->claims[CLAIM_RANGE].count = 0;
	unlock_claims();
}

void cause_forget(void)
{
	unsigned long flags;

	/* We may be no tap, and then one can run in an interrupt. */
	local_irq_save(flags);
	arch_spin_lock(&lock);
	INIT_LIST_HEAD(&recent);
	nr_claimants = 0;
	arch_spin_unlock(&lock);
	local_irq_restore(flags);
}

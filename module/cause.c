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
 * breakpoint for an NMI; but no hook can run inside another.
 */
static arch_spinlock_t lock = __ARCH_SPIN_LOCK_UNLOCKED;

static struct claimant claimants[NR_CLAIMANTS];
static LIST_HEAD(recent); /* the latest first */
static unsigned int nr_claimants;

/*
 * The kernel updates one key at a time, and this needs no lock of ours.  Only a
 * site that the update has queued can match @next.  Whoever finds that has seen
 * the claim, and holds the lock that the update needs in order to end.
 */
static struct {
	struct cause cause;
	struct jump_entry *entry, *stop;
	unsigned long next; /* the site of @entry, or 0 after the last */
	bool init;
} key_update;

u64 cause_new_op(void)
{
	static atomic64_t last_op;

	return atomic64_inc_return(&last_op);
}

/* Finds the first site, from @entry on, that the update will patch. */
static __always_inline unsigned long seek_site(struct jump_entry **entry)
{
	for (; *entry < key_update.stop; ++*entry) {
		if ((unsigned long)jump_entry_key(*entry) != key_update.cause.addr)
			break;
		if (likely(!jump_entry_is_init(*entry)) || key_update.init)
			return jump_entry_code(*entry);
	}
	return 0;
}

void cause_claim_key(struct static_key *key, struct jump_entry *entry, struct jump_entry *stop,
		     bool init)
{
	enum textpoke_action action = atomic_read(&key->enabled) ? TEXTPOKE_ON : TEXTPOKE_OFF;
	struct cause *cause = &key_update.cause;

	/* One update comes here once for each module that uses the key. */
	if (cause->action != action || cause->addr != (unsigned long)key ||
	    cause->tid != current->pid) {
		cause_set(cause, TEXTPOKE_JUMP_LABEL, action, (unsigned long)key);
		cause->op = cause_new_op();
	}
	key_update.stop = stop;
	key_update.init = init;
	WRITE_ONCE(key_update.next, seek_site(&entry));
	key_update.entry = entry;
}

unsigned int cause_count_key_sites(const struct textpoke_site *sites, unsigned int count)
{
	unsigned long next = READ_ONCE(key_update.next);
	struct jump_entry *entry;
	unsigned int i = 0;

	/* A match shows that the update is under way, so that its table is there to read. */
	if (sites[0].addr != next)
		return 0;
	entry = key_update.entry;
	do {
		entry++;
		next = seek_site(&entry);
	} while (++i < count && sites[i].addr == next);
	key_update.entry = entry;
	WRITE_ONCE(key_update.next, next);
	return i;
}

const struct cause *cause_key(void)
{
	return &key_update.cause;
}

bool cause_key_is_done(void)
{
	return !READ_ONCE(key_update.next);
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

	/* We may be no hook, and then one can run in an interrupt. */
	local_irq_save(flags);
	arch_spin_lock(&lock);
	INIT_LIST_HEAD(&recent);
	nr_claimants = 0;
	WRITE_ONCE(key_update.next, 0);
	arch_spin_unlock(&lock);
	local_irq_restore(flags);
}

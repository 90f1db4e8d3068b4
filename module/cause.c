// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each type of claim has room of its own, and gives up its oldest when that is
 * full.  So however many tasks load filters, which anybody may, no other change
 * loses its cause.  A spent claim keeps its place, since a tap may still be
 * reading its name.
 */
#include <linux/hashtable.h>
#include <linux/jiffies.h>
#include <linux/list.h>
#include <linux/spinlock.h>

#include "cause.h"

#define FEW  256
#define MANY 2048

/* A claim that is older than this has served its turn. */
#define CLAIM_LIFE (10 * HZ)

struct entry {
	struct list_head by_age;
	struct hlist_node by_task;
	const struct task_struct *task; /* compared, never followed */
	pid_t tid;
	enum claim_type type;
	unsigned long made; /* in jiffies */
	struct claim claim;
	char name[TEXTPOKE_NAME_LEN];
};

static struct entry ranges[FEW], code[FEW], filters[MANY], bulk[FEW], scopes[FEW], objects[FEW];
static struct entry next[1]; /* claimed under kprobe_mutex */

static struct shelf {
	struct entry *entries;
	unsigned int room, used;
	struct list_head by_age; /* the latest first */
} shelves[CLAIM_TYPES] = {
	[CLAIM_RANGE] = { ranges, ARRAY_SIZE(ranges) },
	[CLAIM_NEXT] = { next, ARRAY_SIZE(next) },
	[CLAIM_CODE] = { code, ARRAY_SIZE(code) },
	[CLAIM_FILTER] = { filters, ARRAY_SIZE(filters) },
	[CLAIM_BULK] = { bulk, ARRAY_SIZE(bulk) },
	[CLAIM_SCOPE] = { scopes, ARRAY_SIZE(scopes) },
	[CLAIM_OBJECT] = { objects, ARRAY_SIZE(objects) },
};

static DEFINE_HASHTABLE(by_task, 10);

/* When a task last lost a claim that may have been for a write to existing code. */
static u64 doubted_at;

/*
 * Guards all the above.  It is an arch_spinlock_t because lockdep takes a kprobe's
 * breakpoint for an NMI; but no tap can run inside another.
 */
static arch_spinlock_t lock = __ARCH_SPIN_LOCK_UNLOCKED;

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

static unsigned int hash_key(enum claim_type type)
{
	return current->pid * CLAIM_TYPES + type;
}

static struct entry *find_entry(enum claim_type type)
{
	struct entry *entry;

	hash_for_each_possible(by_task, entry, by_task, hash_key(type))
		if (entry->task == current && entry->tid == current->pid && entry->type == type)
			return entry;
	return NULL;
}

static struct claim *find_claim(enum claim_type type)
{
	struct entry *entry = find_entry(type);

	return entry && entry->claim.count ? &entry->claim : NULL;
}

static struct entry *evict(struct shelf *shelf)
{
	struct entry *entry = list_last_entry(&shelf->by_age, struct entry, by_age);

	if (entry->type == CLAIM_RANGE && entry->claim.count &&
	    time_before(jiffies, entry->made + CLAIM_LIFE))
		WRITE_ONCE(doubted_at, get_jiffies_64());
	hash_del(&entry->by_task);
	return entry;
}

static struct entry *add_entry(enum claim_type type)
{
	struct shelf *shelf = &shelves[type];
	struct entry *entry;

	if (shelf->used < shelf->room) {
		entry = &shelf->entries[shelf->used++];
		INIT_LIST_HEAD(&entry->by_age);
	} else {
		entry = evict(shelf);
	}
	entry->task = current;
	entry->tid = current->pid;
	entry->type = type;
	hash_add(by_task, &entry->by_task, hash_key(type));
	return entry;
}

void cause_claim(enum claim_type type, const struct claim *claim)
{
	struct entry *entry;

	lock_claims();
	entry = find_entry(type) ?: add_entry(type);
	list_move(&entry->by_age, &shelves[type].by_age);
	entry->made = jiffies;
	entry->claim = *claim;
	entry->claim.count = claim->count ?: 1;
	if (claim->cause.name && claim->cause.name != entry->name) {
		strscpy(entry->name, claim->cause.name, sizeof(entry->name));
		entry->claim.cause.name = entry->name;
	}
	unlock_claims();
}

/* A claim on new code that is still there is of something that failed. */
static void release_stale_code(void)
{
	cause_release(CLAIM_CODE);
	cause_release(CLAIM_FILTER);
}

void claim_range(struct cause cause, unsigned long addr, unsigned long size)
{
	cause.op = cause.op ?: cause_new_op();
	release_stale_code();
	cause_claim(CLAIM_RANGE, &(struct claim){ .cause = cause, .addr = addr, .size = size });
}

void claim_code(struct cause cause, enum textpoke_kind kind)
{
	release_stale_code();
	cause_claim(CLAIM_CODE, &(struct claim){ .cause = cause, .kind = kind });
}

bool cause_find(enum claim_type type, struct claim *claim)
{
	const struct claim *found;

	lock_claims();
	found = find_claim(type);
	if (found)
		*claim = *found;
	unlock_claims();
	return found;
}

void cause_release(enum claim_type type)
{
	struct claim *claim;

	lock_claims();
	claim = find_claim(type);
	if (claim)
		claim->count--;
	unlock_claims();
}

static bool take_cause(unsigned long addr, struct cause *cause)
{
	struct claim *claim = find_claim(CLAIM_NEXT);

	if (claim) {
		claim->count--;
		*cause = claim->cause;
		cause->addr = addr;
		cause->op = cause_new_op();
		return true;
	}
	claim = find_claim(CLAIM_RANGE);
	if (!claim || addr - claim->addr >= claim->size)
		claim = find_claim(CLAIM_SCOPE);
	if (claim)
		*cause = claim->cause;
	return claim;
}

bool cause_of_write(unsigned long addr, struct cause *cause)
{
	bool found;

	lock_claims();
	found = take_cause(addr, cause);
	unlock_claims();
	return found;
}

bool cause_may_be_lost(void)
{
	u64 at = READ_ONCE(doubted_at);

	return at && get_jiffies_64() - at < CLAIM_LIFE;
}

void cause_drop_ranges(unsigned long addr, unsigned long size)
{
	struct entry *entry;

	lock_claims();
	list_for_each_entry(entry, &shelves[CLAIM_RANGE].by_age, by_age)
		if (entry->claim.addr - addr < size)
			entry->claim.count = 0;
	unlock_claims();
}

void cause_forget(bool in_use)
{
	struct shelf *shelf;
	unsigned long flags;

	/* We may be no tap, and then one can run in an interrupt. */
	local_irq_save(flags);
	arch_spin_lock(&lock);
	hash_init(by_task);
	for (shelf = shelves; shelf < shelves + CLAIM_TYPES; shelf++) {
		INIT_LIST_HEAD(&shelf->by_age);
		shelf->used = 0;
	}
	WRITE_ONCE(doubted_at, in_use ? get_jiffies_64() : 0);
	arch_spin_unlock(&lock);
	local_irq_restore(flags);
}

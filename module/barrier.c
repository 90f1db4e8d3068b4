// SPDX-License-Identifier: GPL-2.0-only
/*
 * Most code is written under a lock that the architecture can wait for.  But
 * some taps run earlier than that, and their task may then sleep for long.
 * They note what will show that it has finished, and the barrier polls for it.
 */
#include <linux/delay.h>
#include <linux/interval_tree_generic.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "arch.h"
#include "barrier.h"
#include "emit.h"
#include "stream.h"

/* Every thread that loads a filter may be waiting for the kernel's lock. */
#define MAX_EXPECTED 2048

/* How many of the oldest we look at, for one that is over. */
#define MAX_TRIES 16

/* After this long we take it that the kernel failed, and gave up. */
#define PATIENCE (10 * NSEC_PER_SEC)

/* A report is due within microseconds, unless its tap is disarmed. */
#define REPORT_PATIENCE NSEC_PER_SEC

struct expectation {
	struct rb_node node;
	unsigned long subtree_last;
	unsigned long addr, last;
	u64 since;
	u64 ticket; /* orders them, which the clocks of different CPUs cannot; 0 if unused */
	pid_t tid;
	u8 outcome, value;
};

#define FIRST_BYTE(e) ((e)->addr)
#define LAST_BYTE(e)  ((e)->last)
INTERVAL_TREE_DEFINE(struct expectation, node, unsigned long, subtree_last, FIRST_BYTE, LAST_BYTE,
		     static inline, by_address)

static DEFINE_RAW_SPINLOCK(lock);
static struct expectation expected[MAX_EXPECTED];
static struct rb_root_cached tree = RB_ROOT_CACHED;
static unsigned int hand; /* goes round, and so comes to the oldest first */
static u64 last_ticket;

/* When there was last no room.  Nothing but patience shows that such a write is done. */
static u64 crowded_at;

static bool is_met(const struct expectation *e)
{
	unsigned long end;
	u8 byte;

	switch (e->outcome) {
	case OUTCOME_BYTE:
		return copy_from_kernel_nofault(&byte, (void *)e->addr, 1) || byte == e->value;
	case OUTCOME_EXECUTABLE:
		return arch_is_executable(e->last, &end);
	case OUTCOME_GONE:
		return !arch_is_executable(e->last, &end);
	}
	return false;
}

static bool is_over(const struct expectation *e, u64 now)
{
	s64 age = now - e->since;

	if (e->outcome != OUTCOME_REPORT)
		return age > PATIENCE || is_met(e);
	if (age < REPORT_PATIENCE)
		return false;
	emit_lost(TEXTPOKE_LOST_MISSED, 0, e->since);
	return true;
}

static void drop(struct expectation *e)
{
	by_address_remove(e, &tree);
	WRITE_ONCE(e->ticket, 0);
}

/* Drops it if it is over. */
static bool is_pending(struct expectation *e)
{
	lockdep_assert_held(&lock);
	if (e->ticket && is_over(e, local_clock()))
		drop(e);
	return e->ticket;
}

static void drop_range(unsigned long addr, unsigned long size)
{
	struct expectation *e;

	while (size && (e = by_address_iter_first(&tree, addr, addr + size - 1)))
		drop(e);
}

/* Whether @e is pending, and no later than @ticket. */
static bool holds_up(struct expectation *e, u64 ticket)
{
	unsigned long flags;
	bool pending;

	raw_spin_lock_irqsave(&lock, flags);
	pending = is_pending(e) && e->ticket <= ticket;
	raw_spin_unlock_irqrestore(&lock, flags);
	return pending;
}

static void chase_reports(struct work_struct *work)
{
	bool pending = false;
	unsigned int i;

	for (i = 0; i < MAX_EXPECTED; i++)
		pending |= holds_up(&expected[i], U64_MAX);
	if (pending)
		schedule_delayed_work(to_delayed_work(work), HZ);
}

static DECLARE_DELAYED_WORK(chaser, chase_reports);

static struct expectation *find_room(void)
{
	unsigned int tries;

	for (tries = 0; tries < MAX_TRIES; tries++) {
		hand = (hand + 1) % MAX_EXPECTED;
		if (!is_pending(&expected[hand]))
			return &expected[hand];
	}
	return NULL;
}

void barrier_expect(unsigned long addr, unsigned long size, enum outcome outcome, u8 value)
{
	u64 now = local_clock();
	struct expectation *e;
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	drop_range(addr, size);
	e = find_room();
	if (e) {
		e->addr = addr;
		e->last = addr + size - 1;
		e->since = now;
		e->tid = current->pid;
		e->outcome = outcome;
		e->value = value;
		WRITE_ONCE(e->ticket, ++last_ticket);
		by_address_insert(e, &tree);
	} else if (outcome == OUTCOME_REPORT) {
		emit_lost(TEXTPOKE_LOST_MISSED, 0, now);
	} else {
		crowded_at = now;
	}
	raw_spin_unlock_irqrestore(&lock, flags);

	if (outcome == OUTCOME_REPORT)
		schedule_delayed_work(&chaser, HZ);
}

/* The last byte that changes shows when the write has ended. */
void barrier_expect_write(unsigned long addr, const u8 *src, u32 fill, size_t len)
{
	u8 old, new;

	barrier_cancel(addr, len);
	while (len-- && !copy_from_kernel_nofault(&old, (void *)addr + len, 1)) {
		new = src ? src[len] : ((u8 *)&fill)[len % sizeof(fill)];
		if (old != new) {
			barrier_expect(addr + len, 1, OUTCOME_BYTE, new);
			return;
		}
	}
}

void barrier_cancel(unsigned long addr, unsigned long size)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	drop_range(addr, size);
	raw_spin_unlock_irqrestore(&lock, flags);
}

bool barrier_is_expected(unsigned long addr, unsigned long size)
{
	unsigned long flags, last = addr + size - 1;
	struct expectation *e;
	bool found;

	raw_spin_lock_irqsave(&lock, flags);
	e = size ? by_address_iter_first(&tree, addr, last) : NULL;
	while (e && e->tid != current->pid)
		e = by_address_iter_next(e, addr, last);
	found = e && is_pending(e);
	raw_spin_unlock_irqrestore(&lock, flags);
	return found;
}

static int nap(void)
{
	usleep_range(500, 1000);
	return fatal_signal_pending(current) ? -EINTR : 0;
}

int barrier_wait(struct textpoke_barrier *barrier)
{
	u64 ticket, crowded;
	unsigned int i;
	int err = 0;

	barrier->settled = stream_seq();
	/* Pairs with take_stamp(): a record's expectation is noted before it. */
	smp_mb();
	raw_spin_lock_irq(&lock);
	ticket = last_ticket;
	crowded = crowded_at;
	raw_spin_unlock_irq(&lock);

	for (i = 0; i < MAX_EXPECTED; i++)
		while (!err && READ_ONCE(expected[i].ticket) && holds_up(&expected[i], ticket))
			err = nap();
	while (!err && crowded && (s64)(local_clock() - crowded) < PATIENCE)
		err = nap();
	if (err)
		return err;
	arch_barrier();
	barrier->started = stream_seq();
	return 0;
}

void barrier_forget(void)
{
	cancel_delayed_work_sync(&chaser);
	barrier_cancel(0, ULONG_MAX);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Most code is written under a lock that the architecture can wait for.  But
 * some taps run earlier than that, and their task may then sleep for long.
 * They note what will show that it has finished, and the barrier polls for it.
 */
#include <linux/delay.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "arch.h"
#include "barrier.h"
#include "emit.h"
#include "stream.h"

#define MAX_EXPECTED 256

/* After this long we take it that the kernel failed, and gave up. */
#define PATIENCE (10 * NSEC_PER_SEC)

/* A report is due within microseconds, unless its tap is disarmed. */
#define REPORT_PATIENCE NSEC_PER_SEC

struct expectation {
	unsigned long addr, size;
	u64 since, ticket;
	pid_t tid;
	u8 outcome, value;
};

static DEFINE_RAW_SPINLOCK(lock);
static struct expectation expected[MAX_EXPECTED];
static unsigned int nr_expected;
static u64 last_ticket; /* orders them, which the clocks of different CPUs cannot */

static bool is_met(const struct expectation *e)
{
	unsigned long end;
	u8 byte;

	switch (e->outcome) {
	case OUTCOME_BYTE:
		return copy_from_kernel_nofault(&byte, (void *)e->addr, 1) || byte == e->value;
	case OUTCOME_EXECUTABLE:
		return arch_is_executable(e->addr + e->size - 1, &end);
	case OUTCOME_GONE:
		return !arch_is_executable(e->addr + e->size - 1, &end);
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

static bool overlaps(const struct expectation *e, unsigned long addr, unsigned long size)
{
	return e->addr < addr + size && addr < e->addr + e->size;
}

/* Drops what is over or lies in a range; returns the ticket of the oldest that is left. */
static u64 sweep(unsigned long addr, unsigned long size)
{
	u64 now = local_clock(), oldest = U64_MAX;
	unsigned int i = 0;

	lockdep_assert_held(&lock);
	while (i < nr_expected) {
		if (overlaps(&expected[i], addr, size) || is_over(&expected[i], now))
			expected[i] = expected[--nr_expected];
		else
			oldest = min(oldest, expected[i++].ticket);
	}
	return oldest;
}

static u64 lock_and_sweep(unsigned long addr, unsigned long size)
{
	unsigned long flags;
	u64 oldest;

	raw_spin_lock_irqsave(&lock, flags);
	oldest = sweep(addr, size);
	raw_spin_unlock_irqrestore(&lock, flags);
	return oldest;
}

static void chase_reports(struct work_struct *work)
{
	if (lock_and_sweep(0, 0) != U64_MAX)
		schedule_delayed_work(to_delayed_work(work), HZ);
}

static DECLARE_DELAYED_WORK(chaser, chase_reports);

void barrier_expect(unsigned long addr, unsigned long size, enum outcome outcome, u8 value)
{
	struct expectation e = { addr, size, local_clock(), 0, current->pid, outcome, value };
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	sweep(addr, size);
	e.ticket = ++last_ticket;
	if (nr_expected < MAX_EXPECTED)
		expected[nr_expected++] = e;
	else
		emit_lost(TEXTPOKE_LOST_MISSED, 0, e.since);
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
	lock_and_sweep(addr, size);
}

bool barrier_is_expected(unsigned long addr, unsigned long size)
{
	unsigned long flags;
	bool found = false;
	unsigned int i;

	raw_spin_lock_irqsave(&lock, flags);
	sweep(0, 0);
	for (i = 0; i < nr_expected; i++)
		found |= expected[i].tid == current->pid && overlaps(&expected[i], addr, size);
	raw_spin_unlock_irqrestore(&lock, flags);
	return found;
}

int barrier_wait(struct textpoke_barrier *barrier)
{
	u64 ticket;

	barrier->settled = stream_seq();
	/* Pairs with take_stamp(): a record's expectation is noted before it. */
	smp_mb();
	raw_spin_lock_irq(&lock);
	ticket = last_ticket;
	raw_spin_unlock_irq(&lock);
	while (lock_and_sweep(0, 0) <= ticket) {
		if (fatal_signal_pending(current))
			return -EINTR;
		usleep_range(500, 1000);
	}
	arch_barrier();
	barrier->started = stream_seq();
	return 0;
}

void barrier_forget(void)
{
	cancel_delayed_work_sync(&chaser);
	barrier_cancel(0, ULONG_MAX);
}

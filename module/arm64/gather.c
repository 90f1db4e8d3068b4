// SPDX-License-Identifier: GPL-2.0-only
/*
 * A record for each word would be four times the size, and far dearer.  So
 * words wait here until the batch is full, their operation ends, anything else
 * is reported, or a tick has passed.
 */
#include <linux/spinlock.h>
#include <linux/timer.h>

#include "compat/compat.h"
#include "gather.h"
#include "publish.h"

#define BATCH_MAX 256

/* Taken with interrupts off, inside the kernel's patch_lock and our other locks. */
static arch_spinlock_t lock = __ARCH_SPIN_LOCK_UNLOCKED;

static struct {
	unsigned int count, cpu;
	struct cause cause;
	char name[TEXTPOKE_NAME_LEN];
	struct textpoke_site sites[BATCH_MAX];
} batch;

const struct task_struct *gather_tracer;

static void on_pause(struct timer_list *timer)
{
	gather_flush();
}

static DEFINE_TIMER(pause_timer, on_pause);

static void report_batch(void)
{
	if (batch.count)
		publish_sites(&batch.cause, batch.sites, batch.count, batch.cpu);
	batch.count = 0;
}

static __always_inline void append(struct word word)
{
	struct textpoke_site *site = &batch.sites[batch.count++];

	site->addr = word.addr;
	site->len = sizeof(word.new);
	*(u32 *)site->old_bytes = word.old;
	*(u32 *)site->new_bytes = word.new;
}

/* Whoever has added words leaves room for a pair. */
static __always_inline void keep_room(void)
{
	if (unlikely(batch.count >= BATCH_MAX - 1))
		report_batch();
}

bool gather_traced_pair(unsigned long addr, u64 old, u64 new)
{
	struct word low = word_of_pair(addr, old, new, false);
	struct word high = word_of_pair(addr, old, new, true);
	bool open;

	arch_spin_lock(&lock);
	open = gather_tracer == current && batch.cpu == smp_processor_id();
	if (likely(open)) {
		if (low.old != low.new)
			append(low);
		if (high.old != high.new)
			append(high);
		keep_room();
	}
	arch_spin_unlock(&lock);
	return open;
}

static bool is_same_cause(const struct cause *a, const struct cause *b)
{
	return a->op == b->op && a->tid == b->tid && a->addr == b->addr &&
	       a->mechanism == b->mechanism && a->action == b->action;
}

static void open_batch(const struct cause *cause)
{
	report_batch();
	WRITE_ONCE(gather_tracer, cause->mechanism == TEXTPOKE_FTRACE ? current : NULL);
	batch.cpu = smp_processor_id();
	batch.cause = *cause;
	if (cause->name) {
		strscpy(batch.name, cause->name, sizeof(batch.name));
		batch.cause.name = batch.name;
	}
}

void gather_word(const struct cause *cause, struct word word)
{
	arch_spin_lock(&lock);
	if (!batch.count || batch.cpu != smp_processor_id() || !is_same_cause(cause, &batch.cause))
		open_batch(cause);
	append(word);
	keep_room();
	arch_spin_unlock(&lock);

	/* The timer closes the batch, so words that follow it come this way again. */
	if (!timer_pending(&pause_timer))
		mod_timer(&pause_timer, jiffies + 1);
}

void gather_flush(void)
{
	unsigned long flags;

	local_irq_save(flags);
	arch_spin_lock(&lock);
	report_batch();
	WRITE_ONCE(gather_tracer, NULL);
	arch_spin_unlock(&lock);
	local_irq_restore(flags);
}

void gather_forget(void)
{
	timer_delete_sync(&pause_timer);
	batch.count = 0;
	gather_tracer = NULL;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * A record for each word would be four times the size, and far dearer.  So
 * words wait here until the batch is full, their operation ends, anything else
 * is reported, or a tick has passed.
 */
#include <linux/spinlock.h>
#include <linux/timer.h>

#include "compat/compat.h"
#include "emit.h"
#include "gather.h"

#define BATCH_MAX 256

/* Taken with interrupts off, inside the kernel's patch_lock and our other locks. */
static arch_spinlock_t lock = __ARCH_SPIN_LOCK_UNLOCKED;

static struct {
	unsigned int count;
	const struct task_struct *tracer; /* the writer, if the cause is ftrace */
	struct cause cause;
	char name[TEXTPOKE_NAME_LEN];
	struct textpoke_site sites[BATCH_MAX];
} batch;

static void on_pause(struct timer_list *timer)
{
	gather_flush();
}

static DEFINE_TIMER(pause_timer, on_pause);

static void report_batch(void)
{
	if (batch.count)
		emit_sites(&batch.cause, batch.sites, batch.count);
	batch.count = 0;
}

static __always_inline void append(struct words words)
{
	const u32 *old = (u32 *)words.addr;
	struct textpoke_site *site;

	for (; words.count--; old++, words.new++) {
		if (*old == *words.new)
			continue;
		if (unlikely(batch.count == BATCH_MAX))
			report_batch();
		site = &batch.sites[batch.count++];
		site->addr = (unsigned long)old;
		site->len = sizeof(*old);
		memcpy(site->old_bytes, old, sizeof(*old));
		memcpy(site->new_bytes, words.new, sizeof(*old));
	}
}

bool gather_ftrace_words(struct words words)
{
	bool open;

	arch_spin_lock(&lock);
	open = batch.tracer == current;
	if (likely(open))
		append(words);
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
	batch.tracer = cause->mechanism == TEXTPOKE_FTRACE ? current : NULL;
	batch.cause = *cause;
	if (cause->name) {
		strscpy(batch.name, cause->name, sizeof(batch.name));
		batch.cause.name = batch.name;
	}
}

void gather_words(const struct cause *cause, struct words words)
{
	arch_spin_lock(&lock);
	if (!batch.count || !is_same_cause(cause, &batch.cause))
		open_batch(cause);
	append(words);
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
	batch.tracer = NULL;
	arch_spin_unlock(&lock);
	local_irq_restore(flags);
}

void gather_forget(void)
{
	timer_delete_sync(&pause_timer);
	batch.count = 0;
	batch.tracer = NULL;
}

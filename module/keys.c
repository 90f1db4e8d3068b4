// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jump_label.h>

#include "keys.h"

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
} update;

/* Finds the first site, from @entry on, that the update will patch. */
static __always_inline unsigned long seek_site(struct jump_entry **entry)
{
	for (; *entry < update.stop; ++*entry) {
		if ((unsigned long)jump_entry_key(*entry) != update.cause.addr)
			break;
		if (likely(!jump_entry_is_init(*entry)) || update.init)
			return jump_entry_code(*entry);
	}
	return 0;
}

void on_key_update(struct pt_regs *regs)
{
	struct static_key *key = (void *)argument(regs, 0);
	struct jump_entry *entry = (void *)argument(regs, 1);
	enum textpoke_action action = atomic_read(&key->enabled) ? TEXTPOKE_ON : TEXTPOKE_OFF;
	struct cause *cause = &update.cause;

	/* One update comes here once for each module that uses the key. */
	if (cause->action != action || cause->addr != (unsigned long)key ||
	    cause->tid != current->pid) {
		cause_set(cause, TEXTPOKE_JUMP_LABEL, action, (unsigned long)key);
		cause->op = cause_new_op();
	}
	update.stop = (void *)argument(regs, 2);
	update.init = (u8)argument(regs, 3);
	WRITE_ONCE(update.next, seek_site(&entry));
	update.entry = entry;
}

unsigned int key_count_sites(const struct textpoke_site *sites, unsigned int count)
{
	unsigned long next = READ_ONCE(update.next);
	struct jump_entry *entry;
	unsigned int i = 0;

	/* A match shows that the update is under way, so that its table is there to read. */
	if (sites[0].addr != next)
		return 0;
	entry = update.entry;
	do {
		entry++;
		next = seek_site(&entry);
	} while (++i < count && sites[i].addr == next);
	update.entry = entry;
	WRITE_ONCE(update.next, next);
	return i;
}

const struct cause *key_cause(void)
{
	return &update.cause;
}

bool key_is_done(void)
{
	return !READ_ONCE(update.next);
}

void key_forget(void)
{
	WRITE_ONCE(update.next, 0);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Looks into x86's INT3 window.  A site takes three writes: INT3, the tail and
 * the first byte.  So it holds INT3 as the second begins, and as the third does.
 */
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/sched/clock.h>

#include "testkit.h"

#define INT3	0xcc
#define HOLD_MS 3000

static struct kprobe probe;
static const u8 *site;
static unsigned int writes, hold_at;
static u64 first_seen, last_seen;
static bool holding;

static int before_write(struct kprobe *unused, struct pt_regs *regs)
{
	if (regs_get_kernel_argument(regs, 0) - (unsigned long)site > 1 &&
	    regs_get_kernel_argument(regs, 1) - (unsigned long)site > 1)
		return 0; /* The address is the first argument, or on later kernels the second. */

	if (READ_ONCE(*site) == INT3) {
		last_seen = local_clock();
		first_seen = first_seen ?: last_seen;
	}
	if (++writes == hold_at) {
		WRITE_ONCE(holding, true);
		mdelay(HOLD_MS);
		WRITE_ONCE(holding, false);
	}
	return 0;
}

int window_watch(const char *nth)
{
	int err = site ? -EBUSY : kstrtouint(nth, 0, &hold_at);

	if (err)
		return err;
	writes = 0;
	first_seen = 0;
	last_seen = 0;
	site = key1_site();
	probe = (struct kprobe){ .symbol_name = "__text_poke", .pre_handler = before_write };
	err = register_kprobe(&probe);
	if (err)
		site = NULL;
	return err;
}

int window_leave(const char *unused)
{
	if (site)
		unregister_kprobe(&probe);
	site = NULL;
	return 0;
}

void window_show(struct seq_file *out)
{
	seq_printf(out, "window " TIME_FORMAT " " TIME_FORMAT "\n", TIME_PARTS(first_seen),
		   TIME_PARTS(last_seen));
	seq_printf(out, "holding %d\n", READ_ONCE(holding));
}

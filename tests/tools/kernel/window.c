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
		return 0; /* The address is the first argument, or from 5.19 on the second. */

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

/*
 * A tail call in a BPF program can be patched before the program has its descriptor.
 * The ambush holds back the task that laid it until the site is between its second
 * and third write, and then holds the patcher, its child, while the loader goes on.
 */
static struct kprobe ambush[2];
static struct task_struct *loader;
static bool lurking, waiting, sprung;

/*
 * It yields, since the patcher may need a lock or a worker that is waiting for this
 * CPU.  A timer would not do: that can move to the CPU on which the patcher is held.
 */
static void wait_for_patcher(void)
{
	unsigned long deadline = jiffies + 60 * HZ;

	WRITE_ONCE(waiting, true);
	while (!READ_ONCE(holding) && time_before(jiffies, deadline))
		schedule();
	WRITE_ONCE(sprung, READ_ONCE(holding));
	WRITE_ONCE(waiting, false);
}

/* The loader runs that in place of the probed function, which would only tell perf. */
static int hold_loader(struct kprobe *unused, struct pt_regs *regs)
{
	if (current != loader || !lurking)
		return 0;
	lurking = false;
	instruction_pointer_set(regs, (unsigned long)wait_for_patcher);
	return 1;
}

/* A probe may redirect only if it has one of these. */
static void after_loader(struct kprobe *unused, struct pt_regs *regs, unsigned long flags)
{
}

static int hold_patcher(struct kprobe *unused, struct pt_regs *regs)
{
	if (READ_ONCE(waiting) && rcu_access_pointer(current->real_parent) == loader &&
	    ++writes == 3) {
		WRITE_ONCE(holding, true);
		mdelay(HOLD_MS / 3);
		WRITE_ONCE(holding, false);
	}
	return 0;
}

int window_ambush(const char *unused)
{
	struct kprobe *probes[] = { &ambush[0], &ambush[1] };
	int err;

	if (ambush[0].addr)
		return -EBUSY;
	writes = 0;
	sprung = false;
	lurking = true;
	loader = current;
	ambush[0] = (struct kprobe){ .symbol_name = "perf_event_bpf_event",
				     .pre_handler = hold_loader,
				     .post_handler = after_loader };
	ambush[1] = (struct kprobe){ .symbol_name = "__text_poke", .pre_handler = hold_patcher };
	err = register_kprobes(probes, ARRAY_SIZE(probes));
	if (err)
		ambush[0].addr = NULL;
	return err;
}

int window_leave(const char *unused)
{
	struct kprobe *probes[] = { &ambush[0], &ambush[1] };

	if (ambush[0].addr)
		unregister_kprobes(probes, ARRAY_SIZE(probes));
	ambush[0].addr = NULL;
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
	seq_printf(out, "waiting %d\n", READ_ONCE(waiting));
	seq_printf(out, "sprung %d\n", READ_ONCE(sprung));
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where taps are kprobes, a write to kprobes/enabled or to ftrace_enabled can
 * disarm them.  We see the write begin, as we are armed until then, and
 * its return, which needs no probe.  From there on a probe on a function of our
 * own tells us when we can see again.
 *
 * ftrace also shuts itself off, for good, when it finds a site corrupt.  That
 * stops some taps, however they are attached, and it tells nobody; so we ask.
 */
#include <linux/ftrace.h>
#include <linux/kprobes.h>
#include <linux/sched/clock.h>
#include <linux/workqueue.h>

#include "attach.h"
#include "emit.h"
#include "fault.h"
#include "keys.h"
#include "watchdog.h"

#define BLIND_POLL  (HZ / 4)
#define FTRACE_POLL HZ

static atomic_t ftrace_mourned;
static u64 ftrace_alive_at;

static atomic_t chirps;
static atomic_t open_gaps; /* switches that may have blinded us, and whose end is not reported */
static u64 blind_since;

static noinline void canary(void)
{
	barrier();
}

static int on_canary(struct kprobe *probe, struct pt_regs *regs)
{
	atomic_inc(&chirps);
	return 0;
}

static struct kprobe canary_probe;

unsigned long watchdog_site(void)
{
	return (unsigned long)READ_ONCE(canary_probe.addr);
}

bool watchdog_ftrace_is_dead(void)
{
	static struct ftrace_ops unused;

	/* A live ftrace finds fault with the address, and has then changed nothing. */
	return ftrace_set_filter_ip(&unused, 1, 0, 0) == -ENODEV;
}

void watchdog_check(void)
{
	u64 now = local_clock();

	if (!watchdog_ftrace_is_dead()) {
		WRITE_ONCE(ftrace_alive_at, now);
	} else if (!atomic_xchg(&ftrace_mourned, 1)) {
		pr_err("ftrace has shut itself off, so changes may go unseen until the next boot\n");
		emit_lost(TEXTPOKE_LOST_DISARMED, 0, READ_ONCE(ftrace_alive_at));
	}
}

static void patrol(struct work_struct *work)
{
	watchdog_check();
	if (!atomic_read(&ftrace_mourned))
		schedule_delayed_work(to_delayed_work(work), FTRACE_POLL);
}

static DECLARE_DEFERRABLE_WORK(patroller, patrol);

bool watchdog_is_blind(void)
{
	int before = atomic_read(&chirps);

	if (atomic_read(&ftrace_mourned))
		return true;
	if (!taps_are_disarmable())
		return false;
	canary();
	return atomic_read(&chirps) == before;
}

/* A second report, when the gap is over, has the readers catch up with the kernel. */
static void report(struct work_struct *work)
{
	int gaps = atomic_read(&open_gaps);

	if (atomic_read(&ftrace_mourned))
		return;
	if (watchdog_is_blind()) {
		schedule_delayed_work(to_delayed_work(work), BLIND_POLL);
		return;
	}
	/* Probes are armed one by one, under the mutex that this takes. */
	enable_kprobe(&canary_probe);
	cause_forget(true);
	key_forget();
	emit_lost(TEXTPOKE_LOST_DISARMED, 0, READ_ONCE(blind_since));
	atomic_sub(gaps, &open_gaps);
}

static DECLARE_DELAYED_WORK(reporter, report);

/* This may run as a breakpoint, which lockdep takes for an NMI, so it takes no lock. */
static bool before_switch(struct pt_regs *regs)
{
	if (!atomic_read(&open_gaps))
		WRITE_ONCE(blind_since, local_clock());
	return true;
}

static bool before_sysctl(struct pt_regs *regs)
{
	bool write = (int)argument(regs, 1);

	return write && before_switch(regs);
}

static void after_switch(void)
{
	atomic_inc(&open_gaps);
	emit_lost(TEXTPOKE_LOST_DISARMED, 0, READ_ONCE(blind_since));
	schedule_delayed_work(&reporter, BLIND_POLL);
}

/* A kernel must have each switch by some name: one that was renamed would blind us in silence. */
const struct tap watchdog_taps[] = {
#ifdef CONFIG_DEBUG_FS
	TAP_CALL("write_enabled_file_bool", before_switch, after_switch,
		 .flags = TAP_IF_DISARMABLE | TAP_OPTIONAL),
	TAP_CALL("kprobes_enabled_set", before_switch, after_switch, .flags = TAP_IF_DISARMABLE,
		 .without = "write_enabled_file_bool"),
#endif
#ifdef CONFIG_SYSCTL
	TAP_CALL("ftrace_enable_sysctl", before_sysctl, after_switch, .flags = TAP_IF_DISARMABLE),
#endif
	{}
};

int watchdog_start(void)
{
	int err;

	WRITE_ONCE(ftrace_alive_at, local_clock());
	if (taps_are_disarmable()) {
		atomic_set(&open_gaps, 0);
		canary_probe = (struct kprobe){ .addr = (void *)canary, .pre_handler = on_canary };
		err = fault() ?: register_kprobe(&canary_probe);
		if (err)
			return err;
	}
	schedule_delayed_work(&patroller, FTRACE_POLL);
	return 0;
}

int watchdog_stop(void)
{
	cancel_delayed_work_sync(&patroller);
	if (!taps_are_disarmable())
		return 0;
	cancel_delayed_work_sync(&reporter);
	unregister_kprobe(&canary_probe);
	return canary_probe.addr ? 0 : -EBUSY;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/mutex.h>

#include "attach.h"
#include "barrier.h"
#include "cause.h"
#include "clocks.h"
#include "code.h"
#include "consumer.h"
#include "fault.h"
#include "keys.h"
#include "selftest.h"
#include "watchdog.h"
#include "writes.h"

/* Taken after event_mutex, and before every lock of kprobes, ftrace and static keys. */
static DEFINE_MUTEX(lock);
static unsigned int nr_consumers;

/* The kernel may still call the taps, and their reference to the module is never dropped. */
static bool stuck;

/*
 * A dead ftrace removes nothing, and warns if kprobes ask it to.  If it dies
 * while we detach, it leaves sites as they were and says that all went well.
 */
static int detach(void)
{
	int err;

	if (watchdog_ftrace_is_dead())
		return -ENODEV;
	err = taps_detach() ?: watchdog_stop();
	if (!err && watchdog_ftrace_is_dead())
		return -ENODEV;
	return err;
}

static void stop(void)
{
	int err = detach();

	if (err) {
		stuck = true;
		pr_err("cannot be unloaded until the next boot: %s, and may still call it (error %d)\n",
		       err == -ENODEV ? "ftrace has shut itself off" : "the kernel kept a tap",
		       err);
		return;
	}
	writes_reset();
	barrier_forget();
	key_forget();
	code_forget(0, ULONG_MAX);
	module_put(THIS_MODULE);
}

static int start(void)
{
	int err;

	/* A module's exit cannot fail, and detaching can. */
	if (!try_module_get(THIS_MODULE))
		return -ENODEV;
	cause_forget(false);
	err = watchdog_start();
	if (err) {
		module_put(THIS_MODULE);
		return err;
	}
	selftest_begin();
	err = taps_attach() ?: fault() ?: selftest_run();
	if (err) {
		stop();
		return err;
	}
	/* This uses up a number, to stand for all that changed while nobody looked. */
	clocks_report();
	return 0;
}

int consumer_add(void)
{
	int err = mutex_lock_killable(&lock);

	if (err)
		return err;
	/* The death of ftrace is reported once, and a later consumer would not hear of it. */
	if (stuck || watchdog_ftrace_is_dead())
		err = -ENODEV;
	else if (!nr_consumers)
		err = start();
	if (!err)
		nr_consumers++;
	mutex_unlock(&lock);
	return err;
}

void consumer_remove(void)
{
	mutex_lock(&lock);
	if (!--nr_consumers)
		stop();
	mutex_unlock(&lock);
}

void consumer_check(void)
{
	mutex_lock(&lock);
	if (nr_consumers) {
		watchdog_check();
		taps_report_missed();
	}
	mutex_unlock(&lock);
}

void consumer_info(struct textpoke_info *info)
{
	mutex_lock(&lock);
	if (nr_consumers) {
		watchdog_check();
		info->flags |= TEXTPOKE_INFO_ATTACHED;
	}
	if (nr_consumers && watchdog_is_blind())
		info->flags |= TEXTPOKE_INFO_BLIND;
	if (stuck)
		info->flags |= TEXTPOKE_INFO_STUCK;
	taps_info(info);
	mutex_unlock(&lock);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mutex.h>

#include "arch.h"
#include "barrier.h"
#include "cause.h"
#include "code.h"
#include "consumer.h"
#include "fault.h"
#include "selftest.h"
#include "watchdog.h"

/* Taken after event_mutex, and before every lock of kprobes, ftrace and static keys. */
static DEFINE_MUTEX(lock);
static unsigned int nr_consumers;

static void stop(void)
{
	hooks_detach();
	watchdog_stop();
	arch_reset();
	barrier_forget();
	cause_forget();
	code_forget(0, ULONG_MAX);
}

static int start(void)
{
	int err = watchdog_start();

	if (err)
		return err;
	selftest_begin();
	err = hooks_attach() ?: fault() ?: selftest_run();
	if (err)
		stop();
	return err;
}

int consumer_add(void)
{
	int err = mutex_lock_killable(&lock);

	if (err)
		return err;
	if (!nr_consumers)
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
	if (nr_consumers)
		hooks_report_missed();
	mutex_unlock(&lock);
}

void consumer_info(struct textpoke_info *info)
{
	mutex_lock(&lock);
	if (nr_consumers)
		info->flags |= TEXTPOKE_INFO_ATTACHED;
	if (nr_consumers && watchdog_is_blind())
		info->flags |= TEXTPOKE_INFO_BLIND;
	hooks_info(info);
	mutex_unlock(&lock);
}

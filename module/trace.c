// SPDX-License-Identifier: GPL-2.0-only
/*
 * While textpoke:poke is enabled it is a consumer, like a reader.
 *
 * The tracepoint tells us under tracepoints_mutex, which ftrace takes inside
 * its own lock, so the taps are attached from a work item.
 */
#include <linux/workqueue.h>

#include "consumer.h"
#include "trace.h"

#define CREATE_TRACE_POINTS
#include "tracepoints.h"

static DEFINE_SPINLOCK(lock); /* so that nothing queues the work after exit */
static bool ready, enabled;
static bool consuming; /* written only by the work */

static void follow(struct work_struct *work)
{
	bool wanted = READ_ONCE(enabled) && READ_ONCE(ready);

	if (wanted == consuming)
		return;
	if (!wanted)
		consumer_remove();
	else if (consumer_add())
		return;
	WRITE_ONCE(consuming, wanted);
}

static DECLARE_WORK(follower, follow);

static void set_flag(bool *flag, bool value)
{
	bool was_ready;

	spin_lock(&lock);
	was_ready = ready;
	WRITE_ONCE(*flag, value);
	if (ready || was_ready)
		queue_work(system_long_wq, &follower);
	spin_unlock(&lock);
}

int trace_poke_on(void)
{
	set_flag(&enabled, true);
	return 0;
}

/* On unload this runs after trace_exit_consumer(). */
void trace_poke_off(void)
{
	set_flag(&enabled, false);
}

/*
 * ftrace and perf come through here, and hold only event_mutex.  They can wait
 * for the taps, so that a workload's first changes are seen, and hear of failure.
 * They wait for the taps to go too, so that the module can be unloaded at once.
 */
static int register_and_wait(struct trace_event_call *call, enum trace_reg type, void *data)
{
	int err = trace_event_reg(call, type, data);
	bool by_ftrace = type == TRACE_REG_REGISTER;

	if (type == TRACE_REG_UNREGISTER || type == TRACE_REG_PERF_UNREGISTER)
		flush_work(&follower);
	if (err || !(by_ftrace || type == TRACE_REG_PERF_REGISTER))
		return err;
	flush_work(&follower);
	if (trace_is_consumer())
		return 0;
	trace_event_reg(call, by_ftrace ? TRACE_REG_UNREGISTER : TRACE_REG_PERF_UNREGISTER, data);
	return -EBUSY;
}

bool trace_is_consumer(void)
{
	return READ_ONCE(consuming);
}

void trace_init_consumer(void)
{
	set_flag(&ready, true);
	WRITE_ONCE(event_class_poke.reg, register_and_wait);
}

void trace_exit_consumer(void)
{
	set_flag(&ready, false);
	flush_work(&follower);
}

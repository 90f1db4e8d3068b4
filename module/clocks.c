// SPDX-License-Identifier: GPL-2.0-only
/*
 * A reader cannot date a record by the clocks as it finds them: the wall clock
 * may have been set since, or the machine have slept.  So the relation travels
 * in the stream, ahead of the records that it is for.
 */
#include <linux/ktime.h>
#include <linux/sched/clock.h>

#include "cause.h"
#include "clocks.h"
#include "stream.h"

/* Between steps, the clocks only drift. */
#define REFRESH (10 * HZ)

/* Stored after the record is out, so CPUs that race repeat it and none overtakes it. */
unsigned long clocks_checked_at;
static unsigned long reported_at;
static u64 reported_offset;

static u64 on_clock(ktime_t monotonic, enum tk_offsets clock)
{
	return ktime_to_ns(ktime_mono_to_any(monotonic, clock));
}

void clocks_read(struct textpoke_clocks *clocks)
{
	unsigned long flags;
	ktime_t now;

	local_irq_save(flags);
	clocks->monotonic_raw = ktime_get_raw_ns();
	clocks->perf = local_clock();
	now = ktime_get();
	local_irq_restore(flags);

	clocks->monotonic = ktime_to_ns(now);
	clocks->boottime = on_clock(now, TK_OFFS_BOOT);
	clocks->realtime = on_clock(now, TK_OFFS_REAL);
	clocks->tai = on_clock(now, TK_OFFS_TAI);
}

void clocks_report(void)
{
	struct cause cause = cause_of(TEXTPOKE_OTHER, TEXTPOKE_NO_ACTION, 0);
	struct textpoke_clocks clocks;

	clocks_read(&clocks);
	stream_publish(&(struct draft){
		.cause = &cause,
		.body = &clocks,
		.body_size = sizeof(clocks),
		.cpu = raw_smp_processor_id(),
		.type = TEXTPOKE_CLOCKS,
	});
	WRITE_ONCE(reported_offset, clocks.realtime - clocks.monotonic);
	WRITE_ONCE(reported_at, jiffies);
}

void clocks_check(void)
{
	unsigned long now = jiffies;

	if (now - READ_ONCE(reported_at) >= REFRESH ||
	    on_clock(0, TK_OFFS_REAL) != READ_ONCE(reported_offset))
		clocks_report();
	WRITE_ONCE(clocks_checked_at, now);
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* Relates perf's clock, which stamps the records, to the others. */
#ifndef TEXTPOKE_CLOCKS_H
#define TEXTPOKE_CLOCKS_H

#include <linux/jiffies.h>

#include "textpoke_uapi.h"

extern unsigned long clocks_checked_at;

void clocks_read(struct textpoke_clocks *clocks);
void clocks_report(void);
void clocks_check(void);

/* Call before a record.  Any context but NMI. */
static inline void clocks_report_if_due(void)
{
	unsigned long tick = jiffies;

	if (unlikely(READ_ONCE(clocks_checked_at) != tick))
		clocks_check();
}

#endif

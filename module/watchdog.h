/* SPDX-License-Identifier: GPL-2.0-only */
/* Notices when kprobes are switched off from outside, which they do not count as a miss. */
#ifndef TEXTPOKE_WATCHDOG_H
#define TEXTPOKE_WATCHDOG_H

#include "hook.h"

extern const struct hook watchdog_hooks[];

/* Under the consumers' lock: start before the hooks attach, and stop after they detach. */
int watchdog_start(void);
void watchdog_stop(void);
bool watchdog_is_blind(void);

/* Where it has probed a function of its own, or 0. */
unsigned long watchdog_site(void);

#endif

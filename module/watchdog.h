/* SPDX-License-Identifier: GPL-2.0-only */
/* Notices when kprobes or ftrace stop calling the taps, which neither counts as a miss. */
#ifndef TEXTPOKE_WATCHDOG_H
#define TEXTPOKE_WATCHDOG_H

#include "tap.h"

extern const struct tap watchdog_taps[];

/* Under the consumers' lock: start before the taps attach, and stop after they detach. */
int watchdog_start(void);
int watchdog_stop(void);
bool watchdog_is_blind(void);

/* These sleep.  The second reports the loss, the first time that it finds ftrace dead. */
bool watchdog_ftrace_is_dead(void);
void watchdog_check(void);

/* Where it has probed a function of its own, or 0. */
unsigned long watchdog_site(void);

#endif

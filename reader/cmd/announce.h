/* SPDX-License-Identifier: GPL-2.0-only */
/* What the daemon tells the system's log and service manager. */
#ifndef CMD_ANNOUNCE_H
#define CMD_ANNOUNCE_H

#include "model/event.h"

/* The boot may go on. */
void announce_ready(void);

/* That it is recording in @path or, with an error for @trouble, why not. */
void announce_state(const char *path, int trouble);

/* Others may read the system's log, so these give no kernel address. */
void announce_loss(const struct textpoke_lost *lost);
void announce_unexplained(const char *first_symbol, u64 count);
void announce_accepted(const struct task *task, u64 count);

/* @what is "history" or "filters". */
void announce_eviction(const char *what, u64 bytes);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What the daemon tells the system's log and service manager. */
#ifndef CMD_ANNOUNCE_H
#define CMD_ANNOUNCE_H

#include "model/event.h"

void announce_ready(const char *dir);

/* Others may read the system's log, so these give no kernel address. */
void announce_loss(const struct textpoke_lost *lost);
void announce_unexplained(const char *first_symbol, u64 count);

#endif

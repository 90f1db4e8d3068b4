/* SPDX-License-Identifier: GPL-2.0-only */
/* The taps are attached, and the module is pinned, while there is a consumer.  These sleep. */
#ifndef TEXTPOKE_CONSUMER_H
#define TEXTPOKE_CONSUMER_H

#include "textpoke_uapi.h"

int consumer_add(void);
void consumer_remove(void);

/* Has the taps report, now, anything that they have missed. */
void consumer_check(void);

void consumer_info(struct textpoke_info *info);

#endif

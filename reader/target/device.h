/* SPDX-License-Identifier: GPL-2.0-only */
/* Questions to the module that need no subscription. */
#ifndef TARGET_DEVICE_H
#define TARGET_DEVICE_H

#include "model/event.h"

#define DEVICE_PATH "/dev/textpoke"

struct ranges {
	struct textpoke_range *items; /* to free() */
	size_t count;
};

/* Returns the descriptor, having loaded the module if need be and checked its ABI. */
int device_open(void);

int device_info(int device, struct textpoke_info *info);
int device_barrier(int device, struct textpoke_barrier *barrier);
int device_clocks(int device, struct textpoke_clocks *clocks);
int device_ranges(int device, struct ranges *ranges);

/* 1 if the hooks are disarmed at present, 0 if not, or an error. */
int device_is_blind(int device);

#endif

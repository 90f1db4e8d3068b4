/* SPDX-License-Identifier: GPL-2.0-only */
/* Questions to the module that need no subscription. */
#ifndef TARGET_DEVICE_H
#define TARGET_DEVICE_H

#include "target/target.h"

#define DEVICE_PATH "/dev/textpoke"

/* What puts the installed module in the place of the one that is loaded. */
#define RELOAD_STEPS "systemctl stop textpoke; modprobe -r textpoke; systemctl start textpoke"

/* Returns the descriptor, having loaded the module if need be and checked its ABI. */
int device_open(void);

int device_info(int device, struct textpoke_info *info);
int device_barrier(int device, struct textpoke_barrier *barrier);
int device_clocks(int device, struct textpoke_clocks *clocks);
int device_ranges(int device, struct ranges *ranges);
int device_post(int device, const struct textpoke_message *message);

/* Of the module with this @text; none if it has gone. */
int device_symbols(int device, const struct code_range *text, symbol_sink *sink, void *context);

/* 1 if the taps are disarmed at present, 0 if not, or an error. */
int device_is_blind(int device);

#endif

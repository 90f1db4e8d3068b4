/* SPDX-License-Identifier: GPL-2.0-only */
/* The taps on the functions that write code: each architecture has a writes.c. */
#ifndef TEXTPOKE_WRITES_H
#define TEXTPOKE_WRITES_H

#include "tap.h"

extern const struct tap write_taps[];

/* Forgets what the taps left half done.  None is attached. */
void writes_reset(void);

#endif

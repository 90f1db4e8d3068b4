/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the kernel's code is, at present. */
#ifndef TEXTPOKE_RANGES_H
#define TEXTPOKE_RANGES_H

#include "textpoke_uapi.h"

/* Near enough to _stext to lie in the kernel's text; set with the taps' symbols. */
extern unsigned long ranges_kernel_text;

/* Fills in up to @room ranges, and returns how many there are.  Sleeps. */
unsigned int ranges_list(struct textpoke_range *ranges, unsigned int room);

#endif

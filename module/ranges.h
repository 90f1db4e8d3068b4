/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the kernel's code is, at present. */
#ifndef TEXTPOKE_RANGES_H
#define TEXTPOKE_RANGES_H

#include <linux/module.h>

#include "textpoke_uapi.h"

/* Near enough to _stext to lie in the kernel's text; set with the hooks' symbols. */
extern unsigned long ranges_kernel_text;

/* The length of the executable run from @addr on, which may be 0.  Any context. */
unsigned long ranges_executable_size(unsigned long addr);

/* The module with text or init text at @addr, if the caller is loading one there. */
struct module *ranges_loading_module(unsigned long addr, bool *init);

/* Fills in up to @room ranges, and returns how many there are.  Sleeps. */
unsigned int ranges_list(struct textpoke_range *ranges, unsigned int room);

#endif

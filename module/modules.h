/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's modules, those that are being loaded included. */
#ifndef TEXTPOKE_MODULES_H
#define TEXTPOKE_MODULES_H

#include <linux/module.h>

#include "textpoke_uapi.h"

/* The one after @mod, or with NULL the first; NULL after the last.  Under RCU. */
struct module *modules_next(struct module *mod);

/* The module with text or init text at @addr, if the caller is loading one there. */
struct module *modules_find_loading(unsigned long addr, bool *init);

/*
 * Packs symbols as TEXTPOKE_SYMBOLS has them, from *@index on, and moves that
 * past them.  Returns their size, which is 0 after the last.  Not preemptible.
 */
size_t modules_pack_symbols(const struct module *mod, unsigned int *index, u8 *buffer, size_t room);

/* Packs all the symbols of the module with that text, and returns their size or an error. */
ssize_t modules_copy_symbols(const struct textpoke_range *text, u8 *buffer, size_t room);

#endif

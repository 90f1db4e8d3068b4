/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's modules, those that are being loaded included. */
#ifndef TEXTPOKE_MODULES_H
#define TEXTPOKE_MODULES_H

#include <linux/module.h>

/* The one after @mod, or with NULL the first; NULL after the last.  Under RCU. */
struct module *modules_next(struct module *mod);

/* The module with text or init text at @addr, if the caller is loading one there. */
struct module *modules_find_loading(unsigned long addr, bool *init);

#endif

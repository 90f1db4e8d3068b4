/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads /proc/kallsyms. */
#ifndef TARGET_KALLSYMS_H
#define TARGET_KALLSYMS_H

#include "target/target.h"

#define TRAMPOLINE_NAME "ftrace_trampoline"

/* The descriptor of a pr_debug(), which holds its key. */
#define PR_DEBUG_PREFIX "__UNIQUE_ID_ddebug"

int kallsyms_each(symbol_sink *sink, void *context);
int kallsyms_stext(u64 *addr);

/* False for the bookkeeping of the toolchain, which is a good half of all symbols. */
bool is_useful_symbol(const struct symbol *symbol);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads /proc/kallsyms. */
#ifndef TARGET_KALLSYMS_H
#define TARGET_KALLSYMS_H

#include "model/event.h"

#define TRAMPOLINE_NAME "ftrace_trampoline"

/* @module is "" for the kernel.  Anything but 0 stops the reading, which returns it. */
typedef int kallsyms_sink(const struct symbol *symbol, const char *module, void *context);

int kallsyms_each(kallsyms_sink *sink, void *context);
int kallsyms_stext(u64 *addr);

/* False for the bookkeeping of the toolchain, which is a good half of all symbols. */
bool is_useful_symbol(const struct symbol *symbol);

#endif

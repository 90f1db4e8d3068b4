/* SPDX-License-Identifier: GPL-2.0-only */
/* The BPF programs that are loaded, which kallsyms need not list. */
#ifndef TARGET_PROGRAMS_H
#define TARGET_PROGRAMS_H

#include "target/target.h"

/* Sends a region for each function of each program, named as the kernel names it. */
int programs_list(region_sink *sink, void *context);

#endif

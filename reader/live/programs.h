/* SPDX-License-Identifier: GPL-2.0-only */
/* The BPF programs that are loaded, which kallsyms need not list. */
#ifndef LIVE_PROGRAMS_H
#define LIVE_PROGRAMS_H

#include "history/regions.h"

/* Adds a region for each function of each program, named as the kernel names it. */
int programs_list(struct regions *regions);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel that we run on, as a target. */
#ifndef TARGET_RUNNING_H
#define TARGET_RUNNING_H

#include "target/target.h"

/* Loads the module if need be.  A subscription lasts until the target is closed. */
int running_open(struct target **target);

#endif

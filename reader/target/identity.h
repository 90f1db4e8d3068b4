/* SPDX-License-Identifier: GPL-2.0-only */
/* Which kernel is running, and which boot of it. */
#ifndef TARGET_IDENTITY_H
#define TARGET_IDENTITY_H

#include "model/event.h"

int identity_of_kernel(struct identity *identity);

/* That part alone, into zeros.  It needs no privilege. */
int read_boot_id(char *hex, size_t room);

#endif

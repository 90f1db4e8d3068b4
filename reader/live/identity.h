/* SPDX-License-Identifier: GPL-2.0-only */
/* Which kernel is running, and which boot of it. */
#ifndef LIVE_IDENTITY_H
#define LIVE_IDENTITY_H

#include "event.h"

int identity_of_kernel(struct identity *identity);

#endif

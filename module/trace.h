/* SPDX-License-Identifier: GPL-2.0-only */
/* The trace event as a consumer. */
#ifndef TEXTPOKE_TRACE_H
#define TEXTPOKE_TRACE_H

#include <linux/types.h>

void trace_init_consumer(void);
void trace_exit_consumer(void);
bool trace_is_consumer(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Which callback ftrace patches for. */
#ifndef TEXTPOKE_FTRACE_H
#define TEXTPOKE_FTRACE_H

#include "tap.h"
#include "textpoke_uapi.h"

struct ftrace_ops;

extern const struct tap ftrace_taps[];

/* Between these, all that the task changes is ftrace's doing.  They nest, and @ops may be NULL. */
bool enter_ftrace(const struct ftrace_ops *ops, enum textpoke_action action);
void leave_ftrace(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Failure on demand, for the tests: TEXTPOKE_FAULTS=1 builds it in. */
#ifndef TEXTPOKE_FAULT_H
#define TEXTPOKE_FAULT_H

#include <linux/errno.h>
#include <linux/string.h>

#ifdef TEXTPOKE_FAULTS
extern int fault_countdown;
extern char *fault_hidden;

/* Comes before each step that can fail: "err = fault() ?: step();" */
static inline int fault(void)
{
	return fault_countdown > 0 && !--fault_countdown ? -ENOMEM : 0;
}

static inline bool fault_hides(const char *symbol)
{
	return fault_hidden && !strcmp(symbol, fault_hidden);
}
#else
#define fault()		    0
#define fault_hides(symbol) false
#endif

#endif

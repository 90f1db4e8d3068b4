/* SPDX-License-Identifier: GPL-2.0-only */
/* Failure on demand, for the tests: TEXTPOKE_FAULTS=1 builds it in. */
#ifndef TEXTPOKE_FAULT_H
#define TEXTPOKE_FAULT_H

#include <linux/errno.h>
#include <linux/string.h>

#ifdef TEXTPOKE_FAULTS
extern int fault_countdown;
extern char *fault_hidden, *fault_aliased, *fault_broken;

/* Comes before each step that can fail: "err = fault() ?: step();" */
static inline int fault(void)
{
	return fault_countdown > 0 && !--fault_countdown ? -ENOMEM : 0;
}

static inline bool fault_hides(const char *symbol)
{
	return fault_hidden && !strcmp(symbol, fault_hidden);
}

static inline bool fault_breaks(const char *part)
{
	return fault_broken && sysfs_streq(part, fault_broken);
}

static inline const char *fault_rename(const char *symbol)
{
	return fault_aliased && !strcmp(symbol, fault_aliased) ? "vfree" : symbol;
}
#else
#define fault()		     0
#define fault_hides(symbol)  false
#define fault_breaks(part)   false
#define fault_rename(symbol) (symbol)
#endif

#endif

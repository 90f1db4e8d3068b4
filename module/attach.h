/* SPDX-License-Identifier: GPL-2.0-only */
/* The one piece of code that attaches the tables of taps. */
#ifndef TEXTPOKE_ATTACH_H
#define TEXTPOKE_ATTACH_H

#include "tap.h"
#include "textpoke_uapi.h"

/* Finds every symbol, or refuses this kernel.  NULL ends @tables. */
int taps_init(const struct tap *const *tables, bool by_kprobe);
void taps_exit(void);

/*
 * Under the consumers' lock.  taps_detach() also undoes a failed attempt; if it
 * fails itself, the kernel may call the taps for ever.
 */
int taps_attach(void);
int taps_detach(void);
void taps_report_missed(void);
void taps_info(struct textpoke_info *info);

/* These name what let the self-test down, a tap or a @part of the kernel, and return an error. */
int taps_blame(void);
int taps_fail(const char *part, const char *what);

bool taps_are_disarmable(void);
int taps_describe(struct textpoke_hook *description);

/* Steps through the sites that attaching patches; returns 0 after the last. */
unsigned long taps_next_site(unsigned int *cursor);

#endif

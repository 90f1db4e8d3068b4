/* SPDX-License-Identifier: GPL-2.0-only */
/* Proves the taps on changes of our own, before any consumer relies on them. */
#ifndef TEXTPOKE_SELFTEST_H
#define TEXTPOKE_SELFTEST_H

/* Before the taps attach, and after. */
void selftest_begin(void);
int selftest_run(void);

#endif

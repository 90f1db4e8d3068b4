/* SPDX-License-Identifier: GPL-2.0-only */
/* Waits until what has been reported has also happened. */
#ifndef TEXTPOKE_BARRIER_H
#define TEXTPOKE_BARRIER_H

#include "textpoke_uapi.h"

enum outcome {
	OUTCOME_BYTE,	    /* the byte at the address takes a value */
	OUTCOME_EXECUTABLE, /* the page becomes executable */
	OUTCOME_GONE,	    /* the page stops being executable */
	OUTCOME_REPORT,	    /* a tap reports the range; it is a loss if none does */
};

/*
 * For taps that run before any lock that arch_barrier() waits for.  Call it
 * before emitting.  It replaces what was expected in the same range.
 */
void barrier_expect(unsigned long addr, unsigned long size, enum outcome outcome, u8 value);
void barrier_cancel(unsigned long addr, unsigned long size);

/* Expects the bytes at @src or, if that is NULL, @fill over and over. */
void barrier_expect_write(unsigned long addr, const u8 *src, u32 fill, size_t len);

/* Whether the current task has said that it will change this range, and has yet to. */
bool barrier_is_expected(unsigned long addr, unsigned long size);

/* These sleep.  Call barrier_forget() when no tap is attached. */
int barrier_wait(struct textpoke_barrier *barrier);
void barrier_forget(void);

#endif

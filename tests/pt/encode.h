/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns the plugin's log into what a processor with Intel PT would have written. */
#ifndef PT_ENCODE_H
#define PT_ENCODE_H

#include <stddef.h>

#include "trace.h"

/* A piece of one CPU's trace, which starts with a PSB. */
struct chunk {
	uint32_t cpu;
	uint64_t offset; /* in that CPU's trace */
	uint64_t tsc;	 /* at its end */
	uint8_t *bytes;
	size_t size; /* a multiple of 8 */
};

/*
 * @clock is the file that "window" wrote.  Chunks come in the order in which they
 * end.  Unless @has_tsc, they hold no TSC packets.
 */
struct chunk *encode(const char *log, const char *clock, bool has_tsc, size_t *count);

#endif

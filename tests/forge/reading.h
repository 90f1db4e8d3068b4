/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes a perf.data apart, with no help from the code under test.  Exits on an error. */
#ifndef FORGE_READING_H
#define FORGE_READING_H

#include <linux/perf_event.h>

#include "model/util.h"

struct item {
	const u8 *bytes;
	size_t size; /* with any payload */
	u32 type;
};

struct reading {
	u8 *file;
	size_t size;
	bool is_pipe;
	VECTOR(struct item) items;
};

void reading_open(struct reading *reading, const char *path);
void reading_close(struct reading *reading);
size_t reading_count(const struct reading *reading, u32 type);

/*
 * Asserts that @after is @before, byte for byte, with records of a merge's kinds
 * added and its offsets mended.  Returns how many maps were trimmed.
 */
size_t assert_preserved(const struct reading *before, const struct reading *after);

/* A number of @size bytes, which need not be aligned. */
u64 word(const u8 *at, size_t size);

#endif

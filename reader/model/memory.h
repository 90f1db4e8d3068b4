/* SPDX-License-Identifier: GPL-2.0-only */
/* A sparse copy of the kernel's code.  Closing it gives the memory back to the system. */
#ifndef MODEL_MEMORY_H
#define MODEL_MEMORY_H

#include "model/util.h"

#define MEMORY_PAGE 4096U

struct memory;

int memory_open(struct memory **memory);
void memory_close(struct memory *memory);

/* The first write to a page makes all of it known, with zeros in the rest. */
int memory_write(struct memory *memory, u64 addr, const void *bytes, size_t len);

/* Writes to the pages that are known, and passes over the others. */
void memory_patch(struct memory *memory, u64 addr, const void *bytes, size_t len);

/* Returns how many bytes were known before the first that was not. */
size_t memory_read(const struct memory *memory, u64 addr, void *bytes, size_t len);

/* Forgets the pages that lie wholly in the range. */
void memory_forget(struct memory *memory, u64 addr, u64 size);

/* The page that starts at @addr, or NULL if it is unknown. */
const u8 *memory_page(const struct memory *memory, u64 addr);

/* From the known page at @addr, as many as lie in a row here too, up to @limit bytes. */
const u8 *memory_span(const struct memory *memory, u64 addr, u64 limit, u64 *size);

/* The first known page at or after *@addr, which is moved to it; or NULL. */
const u8 *memory_next_page(const struct memory *memory, u64 *addr);

#endif

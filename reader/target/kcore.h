/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the running kernel's memory. */
#ifndef TARGET_KCORE_H
#define TARGET_KCORE_H

#include "model/memory.h"
#include "target/device.h"

struct kcore;

int kcore_open(struct kcore **kcore);
void kcore_close(struct kcore *kcore);

/* What is not mapped at the time reads as zeros. */
int kcore_read(struct kcore *kcore, u64 addr, void *bytes, size_t len);

/* Copies all executable pages. */
int kcore_copy(struct kcore *kcore, const struct ranges *ranges, struct memory *memory);

/* Whether a range is a run of executable pages, and not a name for some of them. */
static inline bool is_run_of_pages(const struct textpoke_range *range)
{
	return range->region.kind == TEXTPOKE_KIND_KERNEL ||
	       range->region.kind == TEXTPOKE_KIND_POOL;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the running kernel's memory. */
#ifndef TARGET_KCORE_H
#define TARGET_KCORE_H

#include "model/util.h"

struct kcore;

int kcore_open(struct kcore **kcore);
void kcore_close(struct kcore *kcore);

/* What is not mapped at the time reads as zeros. */
int kcore_read(struct kcore *kcore, u64 addr, void *bytes, size_t len);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What taps say to every consumer, sites apart.  Any context but NMI; nothing here sleeps. */
#ifndef TEXTPOKE_EMIT_H
#define TEXTPOKE_EMIT_H

#include "cause.h"

/* TEXTPOKE_WRITE, TEXTPOKE_IMAGE or TEXTPOKE_FILL, with its bytes after @span. */
void emit_span(const struct cause *cause, enum textpoke_type type,
	       const struct textpoke_span *span);

/* @name may be NULL, and the reader then makes one from the kind and the cause. */
void emit_region_add(const struct cause *cause, const struct textpoke_region *region,
		     const char *name);
void emit_region_del(const struct cause *cause, unsigned long addr, unsigned long size,
		     enum textpoke_kind kind);

void emit_symbols(const struct cause *cause, const void *packed, size_t size);
void emit_request(const struct cause *cause);

/* From the current task, whether or not the taps are attached. */
void emit_message(const struct textpoke_message *message);

/* @count is 0 if unknown.  All that happened up to @since was reported. */
void emit_lost(enum textpoke_reason reason, u64 count, u64 since);

void emit_info(struct textpoke_info *info);

#endif

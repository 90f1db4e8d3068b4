/* SPDX-License-Identifier: GPL-2.0-only */
/* From the forms in which the module speaks to the reader's own. */
#ifndef TARGET_ABI_H
#define TARGET_ABI_H

#include "target/target.h"

static inline const void *abi_body(const struct textpoke_record *record)
{
	return (const u8 *)record + record->header_size;
}

/* The cause's name, of name_size bytes and with no NUL. */
static inline const char *abi_name(const struct textpoke_record *record)
{
	return (const char *)abi_body(record) + record->body_size;
}

static inline const u64 *abi_frames(const struct textpoke_record *record)
{
	return (const u64 *)((const u8 *)record + record->size) - record->frames;
}

struct task abi_task(const struct textpoke_record *record);

/* Whether its parts fit its size and its type.  One of an unknown type can be whole. */
bool abi_is_whole(const struct textpoke_record *record);

/* All but the name.  False for a range that is no region, or of a kind that we do not know. */
bool abi_region(const struct textpoke_region *from, struct region *region);

/* Adds it to the list for its kind. */
int abi_range(const struct textpoke_range *from, struct ranges *ranges);

/* Reads packed symbols, whose last byte must be a NUL. */
int abi_symbols(const char *packed, size_t size, const char *module, symbol_sink *sink,
		void *context);

#endif

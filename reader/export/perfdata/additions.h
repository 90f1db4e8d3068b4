/* SPDX-License-Identifier: GPL-2.0-only */
/* The records that a merge adds, and where in the recording each belongs. */
#ifndef EXPORT_PERFDATA_ADDITIONS_H
#define EXPORT_PERFDATA_ADDITIONS_H

#include "export/perfdata/changes.h"

/* Records from additions.file, to go before the recording's byte at @offset. */
struct insertion {
	u64 offset;
	struct section records;
};

/* A new value for a field of the recording. */
struct edit {
	u64 offset, value;
	u8 size;
};

struct additions {
	const struct recording *recording;
	FILE *file;
	char *buffer; /* the file's */
	u64 size;
	VECTOR(struct insertion) insertions; /* by offset, once finished */
	VECTOR(struct edit) edits;	     /* likewise */
	u64 pokes, symbols, losses;

	/* For the records to come.  The time may not fall. */
	u64 time;
	struct actor actor;

	size_t round;
	struct task named[256]; /* by the COMM records that were added last */
	int error;
};

/* Free @additions whatever happens. */
int additions_init(struct additions *additions, const struct recording *recording);
void additions_free(struct additions *additions);

/* @old is NULL for fresh code.  Errors wait for additions_finish(). */
void add_poke(struct additions *additions, u64 addr, const u8 *old, const u8 *new, size_t len);
void add_ksymbol(struct additions *additions, u64 addr, u64 size, const char *name, u16 flags);
void add_loss(struct additions *additions, u64 count);
void add_mmap(struct additions *additions, u64 addr, u64 size, const struct object *object);
void add_build_id(struct additions *additions, const struct object *object);

int add_edit(struct additions *additions, u64 offset, u8 size, u64 value);

int additions_finish(struct additions *additions);

#endif

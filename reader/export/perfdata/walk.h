/* SPDX-License-Identifier: GPL-2.0-only */
/* Visits the records in a stretch of a file, compressed or not, in constant memory. */
#ifndef EXPORT_PERFDATA_WALK_H
#define EXPORT_PERFDATA_WALK_H

#include "export/perfdata/format.h"

struct walk {
	int fd;
	const char *name; /* for messages */
	struct section range;

	/* Anything but 0 ends the walk.  Payloads are skipped. */
	int (*visit)(const struct walk *walk, const struct record *record);
	void *context;

	/* While visiting: where the record lies, or the compressed one that it ends in. */
	struct section at;
	bool unpacked;
};

int walk_records(struct walk *walk);

int fail_damaged(const char *name, const char *what, u64 offset);
int fail_truncated(const char *name);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * perf annotates only what it can read from a file, and tells a module's samples
 * apart only if that has a file.  So code that has samples and no file gets one,
 * in perf's build-id cache.
 */
#ifndef EXPORT_PERFDATA_OBJECTS_H
#define EXPORT_PERFDATA_OBJECTS_H

#include "export/perfdata/changes.h"

/* What a replay must follow for objects_write(). */
#define OBJECTS_STATE (STATE_MEMORY | STATE_SYMBOLS)

/* Whether perf could use objects with this recording, and would lose nothing by them. */
bool objects_suit(const struct recording *recording);

/* Sets each life's sampled.  Returns 1 if one of them has no file, 0 if not, or an error. */
int objects_find_samples(struct changes *changes, struct recording *recording);

struct objects {
	const char *cache;
	struct replay *replay; /* a new one */
	const struct clock *clock;
	u64 at;	      /* on that clock: the one time of all the code, or 0 */
	size_t count; /* how many files perf was given */
};

/* Writes the files, and gives lives and the kernel their objects. */
int objects_write(struct objects *objects, struct changes *changes,
		  const struct recording *recording);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* perf's build-id cache, in which it looks first for the file with a given build id. */
#ifndef EXPORT_CACHE_H
#define EXPORT_CACHE_H

#include <limits.h>

#include "export/image.h"

/* Where it is, by perf's configuration.  False if that turns it off. */
bool cache_find(char dir[PATH_MAX]);

/* Whether it has an ELF file with that id, in hex; which is left in @path. */
bool cache_has(const char *dir, const char *id, char path[PATH_MAX]);

/* Writes an image under @name and its id, unless it is there already; and leaves its @path. */
int cache_put(const char *dir, const char *name, const struct state *state,
	      const struct identity *identity, const struct image_options *options,
	      char path[PATH_MAX]);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Moving bytes between files. */
#ifndef EXPORT_PERFDATA_FILES_H
#define EXPORT_PERFDATA_FILES_H

#include <stdio.h>

#include "model/util.h"

/* Fits the processor's cache.  Written at a multiple of its size, it takes one folio. */
#define FILE_CHUNK (256U << 10)

/* A file with no name, in $TMPDIR or else /var/tmp. */
int scratch_file(FILE **file);

/* The rest return a plain errno, for their caller to explain. */
int read_at(int fd, void *bytes, size_t len, u64 offset);

/* Appends a range of the file @from to @to, which may be a pipe. */
int copy_range(int from, u64 offset, u64 len, int to);

/* Appends all that can be read from @from, which may be a pipe. */
int copy_stream(int from, int to);

/* Copies what perf put in the directory @from, but for its entry @except, into @to. */
int copy_tree(const char *from, const char *to, const char *except);

/* Removes a file, or a directory if it holds only what perf puts in a recording. */
int remove_tree(const char *path);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes a recording with its additions. */
#ifndef EXPORT_PERFDATA_OUTPUT_H
#define EXPORT_PERFDATA_OUTPUT_H

#include "export/perfdata/additions.h"

/* To @fd, in the form that perf reads from a pipe.  @name is for messages. */
int output_stream(const struct additions *additions, int fd, const char *name);

/*
 * Beside @path, in the recording's own form, under a new name that is left in
 * @draft.  Of a directory, @whole takes more than the file "data".  After a
 * failure nothing is left.
 */
int output_draft(const struct additions *additions, const char *path, bool whole,
		 char draft[PATH_MAX]);

#endif

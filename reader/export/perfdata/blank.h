/* SPDX-License-Identifier: GPL-2.0-only */
/* A recording with no samples, for changes that are to stand alone. */
#ifndef EXPORT_PERFDATA_BLANK_H
#define EXPORT_PERFDATA_BLANK_H

#include "export/perfdata/changes.h"

/* It describes the kernel and its modules at the start of @changes, as perf would have. */
int blank_recording(struct recording **recording, const struct changes *changes);

#endif

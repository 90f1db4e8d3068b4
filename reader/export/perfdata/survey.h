/* SPDX-License-Identifier: GPL-2.0-only */
/* Learns from a recording's records when it ran, and what perf will make of the kernel. */
#ifndef EXPORT_PERFDATA_SURVEY_H
#define EXPORT_PERFDATA_SURVEY_H

#include "export/perfdata/recording.h"

/* Learn from a feature's data, and from the records in one of the recording's files. */
int survey_feature(struct recording *recording, u64 feature, const u8 *data, size_t size);
int survey_records(struct recording *recording, int fd, const char *name, struct section range);

/* After the last of those. */
void survey_finish(struct recording *recording);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Learns from a recording's records when it ran, and what perf will make of the kernel. */
#ifndef EXPORT_PERFDATA_SURVEY_H
#define EXPORT_PERFDATA_SURVEY_H

#include "export/perfdata/recording.h"

/* Learns from a feature's @data, which lies at @where in the file, or is at offset 0 if unknown. */
int survey_feature(struct recording *recording, u64 feature, const u8 *data, struct section where);

/* After the features. */
int survey_records(struct recording *recording);

#endif

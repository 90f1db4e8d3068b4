/* SPDX-License-Identifier: GPL-2.0-only */
/* What a verification found, as text or JSON. */
#ifndef PRINT_FINDINGS_H
#define PRINT_FINDINGS_H

#include <stdio.h>

#include "journal/replay.h"

struct summary {
	u64 compared, unchecked; /* bytes */
	u64 unexplained, accepted, resynced;
};

/* @replay follows memory and symbols, and is where the findings were made. */
int print_findings(FILE *file, bool json, const finding_vector *findings, struct replay *replay,
		   const struct timeline *timeline);
int print_summary(FILE *file, bool json, const struct summary *summary);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* A list of findings, which owns their bytes. */
#ifndef MODEL_FINDINGS_H
#define MODEL_FINDINGS_H

#include "model/event.h"

/* All zeros is an empty one. */
typedef VECTOR(struct finding) finding_vector;

int findings_add(finding_vector *findings, const struct finding *finding);
void findings_free(finding_vector *findings);

/* Drops those for which @keep returns false.  It is asked of each in turn. */
void findings_filter(finding_vector *findings,
		     bool (*keep)(const struct finding *finding, void *context), void *context);

/* The bytes that @poke writes are no longer wrong.  @findings must be by address. */
void findings_overwrite(finding_vector *findings, const struct poke *poke);

/* The first that shares a byte with @wanted, or NULL.  @findings must be by address. */
const struct finding *findings_overlap(const finding_vector *findings,
				       const struct finding *wanted);

#endif

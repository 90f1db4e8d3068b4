/* SPDX-License-Identifier: GPL-2.0-only */
/* All that "status" says, whether to people, in JSON or as metrics. */
#ifndef CMD_HEALTH_H
#define CMD_HEALTH_H

#include "cmd/diagnose.h"
#include "journal/forecast.h"
#include "journal/timeline.h"
#include "query/present.h"

struct health {
	int device; /* or the error from opening it */
	struct textpoke_info info;
	VECTOR(struct textpoke_hook) taps;
	struct diagnoses found;

	const char *dir;
	int no_history, no_forecast; /* errors, or 0 */
	struct present present;
	struct timeline timeline;
	struct forecast forecast;
};

void health_gather(struct health *health, const char *dir, bool may_load);
void health_free(struct health *health);

/* A daemon holds the history, and has all that the kernel has reported. */
static inline bool is_recording(const struct health *health)
{
	return !health->no_history && health->present.recording && !health->present.why;
}

u64 lost_in_gaps(const struct timeline *timeline);

/* EXIT_ERROR for a problem, or else EXIT_FINDING for a finding, or 0. */
int health_exit_status(const struct health *health);

#endif

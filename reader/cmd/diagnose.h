/* SPDX-License-Identifier: GPL-2.0-only */
/* Why textpoke cannot work on this machine, and what mends that. */
#ifndef CMD_DIAGNOSE_H
#define CMD_DIAGNOSE_H

#include "target/device.h"

#define DIAGNOSES_MAX 12

/* In place of device_open(), for a caller who would rather not load the module. */
#define DEVICE_NOT_TRIED (-ENOMEDIUM)

enum severity {
	SEVERITY_WARNING,
	SEVERITY_FINDING,
	SEVERITY_PROBLEM, /* changes are not recorded, or cannot be */
};

struct diagnosis {
	const char *name; /* stable, for metrics */
	enum severity severity;
	char cause[256];
	char mend[512]; /* a step a line */
};

struct diagnoses {
	struct diagnosis items[DIAGNOSES_MAX];
	size_t count;
};

bool module_is_loaded(void);

/*
 * @device is what device_open() returned, descriptor or error, and
 * @info is read only with a descriptor.  An error always gets a problem.
 */
void diagnose(struct diagnoses *found, int device, const struct textpoke_info *info);

/* Adds a problem, with its cause as a sentence, and then the steps that mend it. */
struct diagnosis *diagnosis_add(struct diagnoses *found, const char *name, const char *format, ...)
	PRINTF_LIKE(3, 4);
void diagnosis_mend(struct diagnosis *diagnosis, const char *format, ...) PRINTF_LIKE(2, 3);

bool has_diagnosis(const struct diagnoses *found, enum severity severity);

static inline bool works_despite(const struct diagnoses *found)
{
	return !has_diagnosis(found, SEVERITY_PROBLEM);
}

#endif

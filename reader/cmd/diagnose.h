/* SPDX-License-Identifier: GPL-2.0-only */
/* Why textpoke cannot work on this machine, and what mends that. */
#ifndef CMD_DIAGNOSE_H
#define CMD_DIAGNOSE_H

#include "target/device.h"

#define DIAGNOSES_MAX 12

/* In place of device_open(), for a caller who would rather not load the module. */
#define DEVICE_NOT_TRIED (-ENOMEDIUM)

struct diagnosis {
	const char *name; /* stable, for metrics */
	bool fatal;	  /* nothing can be recorded or verified */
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
 * @info is read only with a descriptor.  An error always gets a fatal one.
 */
void diagnose(struct diagnoses *found, int device, const struct textpoke_info *info);

/* Whether none is fatal. */
bool works_despite(const struct diagnoses *found);

#endif

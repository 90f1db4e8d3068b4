/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds what a recording has already from the kernel's own events. */
#ifndef EXPORT_PERFDATA_GIVEN_H
#define EXPORT_PERFDATA_GIVEN_H

#include "export/perfdata/changes.h"

/* Sets each change's given, and each life's twin. */
int mark_given(struct changes *changes, const struct recording *recording);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Goes through the changes and the recording's own KSYMBOLs in order, and adds what is missing. */
#ifndef EXPORT_PERFDATA_PLAN_H
#define EXPORT_PERFDATA_PLAN_H

#include "export/perfdata/additions.h"

/* Adds all that the recording lacks.  @changes is used up. */
int add_changes(struct additions *additions, struct changes *changes);

#endif

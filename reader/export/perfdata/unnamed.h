/* SPDX-License-Identifier: GPL-2.0-only */
/* Filters and slots older than the journal may be known only as bytes in a pool. */
#ifndef EXPORT_PERFDATA_UNNAMED_H
#define EXPORT_PERFDATA_UNNAMED_H

#include "export/perfdata/changes.h"

/* Gives a life to each piece of such code that was there at the start. */
int find_unnamed(struct changes *changes, const struct recording *recording);

#endif

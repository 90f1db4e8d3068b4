/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives perf frozen code, and keeps it so against the recording's own records. */
#ifndef EXPORT_PERFDATA_PIN_H
#define EXPORT_PERFDATA_PIN_H

#include "export/perfdata/maps.h"

/* After the prelude. */
int add_pinned(struct maps *maps, struct changes *changes);

#endif

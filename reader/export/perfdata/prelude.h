/* SPDX-License-Identifier: GPL-2.0-only */
/* The records at time 0, which bring perf to the state at the recording's start. */
#ifndef EXPORT_PERFDATA_PRELUDE_H
#define EXPORT_PERFDATA_PRELUDE_H

#include "export/perfdata/maps.h"

int add_prelude(struct maps *maps, struct changes *changes);

#endif

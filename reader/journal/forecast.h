/* SPDX-License-Identifier: GPL-2.0-only */
/* How far back a daemon's history will reach, if changes go on as they have for the last hour. */
#ifndef JOURNAL_FORECAST_H
#define JOURNAL_FORECAST_H

#include "model/util.h"

struct forecast {
	u64 cap, size; /* of the directory, in bytes */
	double rate;   /* bytes a second; classic filters do not count, as they push nothing out */
	u64 lasts;     /* nanoseconds, or UINT64_MAX for ever */
};

/*
 * @now is on perf's clock, or 0 for the end of the latest boot's history.
 * Fails with ENOENT if no daemon has left its limits in @dir.
 */
int forecast_read(const char *dir, u64 now, struct forecast *forecast);

#endif

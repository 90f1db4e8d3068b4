/* SPDX-License-Identifier: GPL-2.0-only */
/* Metrics for Prometheus.  Anybody may read these, so they hold no address and no symbol. */
#ifndef CMD_METRICS_H
#define CMD_METRICS_H

#include "cmd/health.h"
#include "model/text.h"

void put_metrics(struct text *text, const struct health *health);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The health of textpoke, for people and in JSON. */
#ifndef CMD_REPORT_H
#define CMD_REPORT_H

#include "cmd/health.h"
#include "model/text.h"

/* With @verbose it lists each tap. */
void put_report(struct text *text, const struct health *health, bool verbose);
void json_report(struct text *text, const struct health *health);

#endif

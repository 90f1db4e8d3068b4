/* SPDX-License-Identifier: GPL-2.0-only */
/* Times by the calendar.  query/when.h reads them. */
#ifndef PRINT_DATE_H
#define PRINT_DATE_H

#include "model/text.h"
#include "query/when.h"

void put_date(struct text *text, s64 wall);	/* "2027-01-02 14:02:11.482", in the local zone */
void put_iso_date(struct text *text, s64 wall); /* "2027-01-02T14:02:11.482113+01:00" */

/* For a listing: as put_date(), without the day if that is today; seconds if @wall is 0. */
void put_time(struct text *text, u64 time, s64 wall);

/* "2027-01-02 14:02:11.482 (1234.500000000)", for messages.  Returns @buffer. */
#define TIME_MAX 80
const char *format_time(const struct textpoke_clocks *clocks, u64 time, char buffer[TIME_MAX]);
const char *format_date(s64 wall, char buffer[TIME_MAX]); /* its first part alone */

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include <time.h>

#include "print/date.h"

struct second {
	time_t since_epoch;
	char day[16], clock[16], zone[8];
	bool today;
};

/* Changes come in bursts, so the calendar is consulted once a second. */
static const struct second *second_of(s64 wall)
{
	static struct second last = { .since_epoch = -1 };
	time_t seconds = (time_t)((u64)wall / NSEC_PER_SEC), now;
	struct tm tm, today;

	if (seconds == last.since_epoch)
		return &last;
	now = time(NULL);
	localtime_r(&seconds, &tm);
	localtime_r(&now, &today);
	last.since_epoch = seconds;
	last.today = tm.tm_year == today.tm_year && tm.tm_yday == today.tm_yday;
	strftime(last.day, sizeof(last.day), "%F", &tm);
	strftime(last.clock, sizeof(last.clock), "%T.", &tm);
	strftime(last.zone, sizeof(last.zone), "%z", &tm);
	return &last;
}

static void put_time_of_day(struct text *text, s64 wall)
{
	put(text, second_of(wall)->clock);
	put_digits(text, (u64)wall / NSEC_PER_MSEC, 3);
}

void put_date(struct text *text, s64 wall)
{
	put(text, second_of(wall)->day);
	put(text, " ");
	put_time_of_day(text, wall);
}

void put_iso_date(struct text *text, s64 wall)
{
	const struct second *second = second_of(wall);

	put(text, second->day);
	put(text, "T");
	put(text, second->clock);
	put_digits(text, (u64)wall / 1000, 6);
	put_bytes(text, second->zone, 3);
	put(text, ":");
	put_bytes(text, second->zone + 3, 2);
}

void put_time(struct text *text, u64 time, s64 wall)
{
	if (!wall)
		put_seconds(text, time);
	else if (second_of(wall)->today)
		put_time_of_day(text, wall);
	else
		put_date(text, wall);
}

const char *format_time(const struct textpoke_clocks *clocks, u64 time, char buffer[TIME_MAX])
{
	struct text text = {};

	put_date(&text, wall_time(clocks, time));
	put(&text, " (");
	put_seconds(&text, time);
	put(&text, ")");
	return text_finish(&text, buffer, TIME_MAX);
}

const char *format_date(s64 wall, char buffer[TIME_MAX])
{
	struct text text = {};

	put_date(&text, wall);
	return text_finish(&text, buffer, TIME_MAX);
}

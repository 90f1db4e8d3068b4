// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading times.  Each take_*() function moves *@at past what it recognises,
 * and past the spaces behind that, or returns false and leaves it alone.
 */
#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "query/when.h"

#define SECOND ((s64)NSEC_PER_SEC)
#define MINUTE (60 * SECOND)
#define HOUR   (60 * MINUTE)
#define DAY    (24 * HOUR)
#define YEAR   (365 * DAY + DAY / 4)

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool move(const char **at, const char *to)
{
	if (to)
		*at = to + strspn(to, " \t");
	return to;
}

static bool take_char(const char **at, char c)
{
	return toupper((u8)(*at)[0]) == c && move(at, *at + 1);
}

/* Any of @words, which spaces separate, in any case. */
static bool take_word(const char **at, const char *words)
{
	size_t len = strspn(*at, LETTERS);

	for (; len && *words; move(&words, strchrnul(words, ' ')))
		if (strcspn(words, " ") == len && !strncasecmp(*at, words, len))
			return move(at, *at + len);
	return false;
}

/* The digits behind a decimal point, in billionths. */
static s64 take_fraction(const char **at)
{
	s64 value = 0;

	for (s64 weight = SECOND / 10; isdigit((u8)(*at)[0]); weight /= 10)
		value += (*(*at)++ - '0') * weight;
	move(at, *at);
	return value;
}

/* In billionths.  A double would lose the nanoseconds that tell two changes apart. */
static bool take_number(const char **at, s64 *value)
{
	const char *end = *at;
	s64 whole = 0;

	if (!isdigit((u8)end[end[0] == '.']))
		return false;
	for (; isdigit((u8)*end); end++) {
		whole = whole * 10 + (*end - '0');
		if (whole >= INT64_MAX / SECOND)
			return false;
	}
	*value = whole * SECOND;
	if (*end == '.') {
		end++;
		*value += take_fraction(&end);
	}
	return move(at, end);
}

static s64 take_unit(const char **at)
{
	static const struct {
		const char *names;
		s64 size;
	} units[] = {
		{ "ns nsec", 1 },
		{ "us usec", 1000 },
		{ "ms msec", SECOND / 1000 },
		{ "s sec secs second seconds", SECOND },
		{ "m min mins minute minutes", MINUTE },
		{ "h hr hrs hour hours", HOUR },
		{ "d day days", DAY },
		{ "w week weeks", 7 * DAY },
		{ "month months", YEAR / 12 },
		{ "y year years", YEAR },
	};

	/* As in systemd, this is the one unit whose case matters. */
	if (**at == 'M' && take_word(at, "m"))
		return YEAR / 12;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (take_word(at, units[i].names))
			return units[i].size;
	return SECOND;
}

static bool take_duration(const char **at, s64 *duration)
{
	const char *end = *at;
	__int128 sum = 0;
	s64 number;

	while (take_number(&end, &number)) {
		bool unit_is_missing = *end == '.' || isdigit((u8)*end);

		sum += (__int128)number * take_unit(&end) / SECOND;
		if (unit_is_missing || sum > 200 * YEAR)
			return false;
	}
	*duration = (s64)sum;
	return end != *at && move(at, end);
}

int parse_duration(const char *text, u64 *nanoseconds)
{
	const char *at = text + strspn(text, " ");
	s64 duration;

	if (!take_duration(&at, &duration) || *at)
		return fail(EINVAL, "'%s' is not a duration; write one like 90s, 10m or '2 days'",
			    text);
	*nanoseconds = duration;
	return 0;
}

static bool take_format(const char **at, const char *format, struct tm *tm)
{
	struct tm parsed = *tm;
	const char *end = strptime(*at, format, &parsed);

	if (!end || isdigit((u8)*end))
		return false;
	*tm = parsed;
	return move(at, end);
}

static bool take_named_day(const char **at, time_t now, struct tm *tm)
{
	static const char *const names[] = { "yesterday", "today", "tomorrow" };

	for (int i = 0; i < 3; i++) {
		if (take_word(at, names[i])) {
			localtime_r(&now, tm);
			tm->tm_mday += i - 1;
			tm->tm_hour = 12;
			mktime(tm);
			return true;
		}
	}
	return false;
}

static bool take_date(const char **at, struct tm *tm)
{
	static const char *const formats[] = { "%y-%m-%d", "%Y-%m-%d", "%Y/%m/%d", "%d %b %Y",
					       "%b %d" };
	const char *end = *at;

	if (take_format(&end, "%a", tm))
		take_char(&end, ',');
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (take_format(&end, formats[i], tm)) {
			if (toupper((u8)end[0]) == 'T' && isdigit((u8)end[1]))
				end++;
			return move(at, end);
		}
	}
	return false;
}

/* Listings cut a date off after milliseconds or microseconds; a person writes fewer digits. */
static s64 grain_of(const char *fraction)
{
	size_t digits = strspn(fraction, "0123456789");
	s64 unit = SECOND;

	for (size_t i = 0; i < MIN(digits, 9); i++)
		unit /= 10;
	return digits >= 3 ? unit - 1 : 0;
}

/* Leaves what is less than a second in @when. */
static bool take_clock(const char **at, struct tm *tm, struct when *when)
{
	tm->tm_hour = tm->tm_min = tm->tm_sec = 0;
	when->value = 0;
	if (!take_format(at, "%H:%M:%S", tm))
		return take_format(at, "%H:%M", tm);
	if (take_char(at, '.') || take_char(at, ',')) {
		when->grain = grain_of(*at);
		when->value = take_fraction(at);
	}
	return true;
}

/* mktime() in a zone such as Europe/Berlin; -1 if the system has none of that name. */
static time_t mktime_in(struct tm *tm, const char *zone)
{
	char path[PATH_MAX], saved[PATH_MAX];
	bool was_set = getenv("TZ");
	time_t seconds;

	snprintf(path, sizeof(path), "/usr/share/zoneinfo/%s", zone);
	if (!isalpha((u8)*zone) || access(path, R_OK))
		return -1;
	snprintf(saved, sizeof(saved), "%s", getenv("TZ") ?: "");
	setenv("TZ", zone, 1);
	seconds = mktime(tm);
	if (was_set)
		setenv("TZ", saved, 1);
	else
		unsetenv("TZ");
	tzset();
	return seconds;
}

/* @zone is all the rest of the text.  Returns -1 if it is no zone, or there is no such day. */
static time_t to_epoch(struct tm tm, const char *zone)
{
	struct tm day = { .tm_year = tm.tm_year, .tm_mon = tm.tm_mon, .tm_mday = tm.tm_mday };
	struct tm offset = {};
	const char *end = zone;

	if (timegm(&day) < 0 || day.tm_mday != tm.tm_mday)
		return -1;
	tm.tm_isdst = -1;
	if (!*zone)
		return mktime(&tm);
	take_word(&end, "utc gmt z");
	take_format(&end, "%z", &offset);
	if (!*end)
		return timegm(&tm) - offset.tm_gmtoff;
	for (tm.tm_isdst = 0; tm.tm_isdst < 2; tm.tm_isdst++)
		if (!strcasecmp(zone, tzname[tm.tm_isdst]))
			return mktime(&tm);
	tm.tm_isdst = -1;
	return mktime_in(&tm, zone);
}

static bool parse_calendar(const char *at, time_t now, time_t present, struct when *when)
{
	bool has_day, has_clock;
	time_t seconds;
	struct tm tm;

	tzset();
	localtime_r(&present, &tm);
	has_day = take_named_day(&at, now, &tm) || take_date(&at, &tm);
	has_clock = take_clock(&at, &tm, when);
	seconds = has_day || has_clock ? to_epoch(tm, at) : -1;
	if (seconds < 0 || seconds >= INT64_MAX / SECOND)
		return false;
	when->value += seconds * SECOND;
	return true;
}

/* With the colon that perf script prints behind them. */
static bool parse_seconds(const char *at, s64 *value)
{
	return take_number(&at, value) && (!*at || !strcmp(at, ":"));
}

static bool parse_relative(const char *at, s64 *value)
{
	bool ahead;

	*value = 0;
	if (take_word(&at, "now") && *at != '-' && *at != '+')
		return !*at;
	ahead = !take_char(&at, '-') && take_char(&at, '+');
	if (!take_duration(&at, value))
		return false;
	if (take_word(&at, "ago") || !(take_word(&at, "left") || ahead))
		*value = -*value;
	return !*at;
}

int parse_when(const char *text, s64 now, s64 present, struct when *when)
{
	const char *at = text + strspn(text, " ");

	when->grain = 0;
	if (parse_seconds(at, &when->value))
		when->clock = WHEN_PERF;
	else if (parse_relative(at, &when->value))
		when->clock = WHEN_RELATIVE;
	else if ((*at == '@' && parse_seconds(at + 1, &when->value)) ||
		 parse_calendar(at, now / SECOND, present / SECOND, when))
		when->clock = WHEN_WALL;
	else
		return fail(EINVAL,
			    "cannot parse the time '%s'; write seconds since boot (1234.5), "
			    "a date or time ('2027-01-02 14:02:11', 14:02, yesterday), "
			    "or a relative time (-10m, '2 hours ago')",
			    text);
	return 0;
}

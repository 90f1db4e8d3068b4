// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <time.h>

#include "print/date.h"
#include "query/when.h"
#include "unit.h"

#define S	((s64)NSEC_PER_SEC)
#define HOUR	(3600 * S)
#define JULY_15 (1784066400 * S) /* 2026-07-15 00:00, in a zone at +02:00 */
#define NOW	(JULY_15 + 15 * HOUR)
#define PRESENT (NOW - 72 * HOUR)

static void set_zone(void)
{
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
}

static const struct {
	const char *text;
	int clock;
	s64 value;
} good[] = {
	{ "1234.5", WHEN_PERF, 1234 * S + S / 2 },
	{ "99999999.123456789", WHEN_PERF, 99999999123456789 },
	{ " 12.000001:", WHEN_PERF, 12 * S + 1000 },
	{ "0", WHEN_PERF, 0 },
	{ "NOW", WHEN_RELATIVE, 0 },
	{ "-10m", WHEN_RELATIVE, -600 * S },
	{ "10m", WHEN_RELATIVE, -600 * S },
	{ "-30", WHEN_RELATIVE, -30 * S },
	{ "now-1.5h", WHEN_RELATIVE, -5400 * S },
	{ "5 min ago", WHEN_RELATIVE, -300 * S },
	{ "-1h 30min", WHEN_RELATIVE, -5400 * S },
	{ "2 Days Ago", WHEN_RELATIVE, -48 * HOUR },
	{ "+250ms", WHEN_RELATIVE, S / 4 },
	{ "@1784066400.25", WHEN_WALL, JULY_15 + S / 4 },
	{ "today", WHEN_WALL, JULY_15 },
	{ "Yesterday", WHEN_WALL, JULY_15 - 24 * HOUR },
	{ "tomorrow 3:00", WHEN_WALL, JULY_15 + 27 * HOUR },
	{ "14:02", WHEN_WALL, JULY_15 - 58 * HOUR + 120 * S },
	{ "2026-07-15", WHEN_WALL, JULY_15 },
	{ "26-7-15 01:00", WHEN_WALL, JULY_15 + HOUR },
	{ "2026/07/15 00:00:01", WHEN_WALL, JULY_15 + S },
	{ "Wed 2026-07-15 00:00:01.482 CEST", WHEN_WALL, JULY_15 + S + 482000000 },
	{ "Jul 15 01:00:00", WHEN_WALL, JULY_15 + HOUR },
	{ "Wed, 15 Jul 2026 00:00:00 +0000", WHEN_WALL, JULY_15 + 2 * HOUR },
	{ "2026-07-15T00:00:00Z", WHEN_WALL, JULY_15 + 2 * HOUR },
	{ "2026-07-15t00:00 utc", WHEN_WALL, JULY_15 + 2 * HOUR },
	{ "2026-07-15T00:00:00,5-05:30", WHEN_WALL, JULY_15 + 7 * HOUR + 1800 * S + S / 2 },
	{ "2026-07-15 00:00 America/New_York", WHEN_WALL, JULY_15 + 6 * HOUR },
	{ "2026-01-01", WHEN_WALL, 1767222000 * S },
};

START_TEST(times_are_read)
{
	struct when when;

	assert_ok(parse_when(good[_i].text, NOW, PRESENT, &when));
	ck_assert_int_eq(when.clock, good[_i].clock);
	ck_assert_int_eq(when.value, good[_i].value);
	ck_assert_str_eq(tzname[1], "CEST");
}
END_TEST

static const char *const bad[] = {
	"",
	"-",
	"@",
	"soon",
	"10 parsecs",
	"2026-02-30",
	"2026-13-01",
	"25:00",
	"14:61",
	"1.2.3",
	"2026-07-15 14",
	"2026-07-15 00:00 Mars/Olympus",
	"99999999999999999999",
	"-9999999y",
	"9999-01-01",
	"1960-01-01",
	"5 min ago today",
	"1e9",
};

START_TEST(other_text_is_refused)
{
	assert_fails(parse_when(bad[_i], NOW, PRESENT, &(struct when){}), "cannot parse the time");
}
END_TEST

START_TEST(durations_are_read)
{
	u64 duration;

	assert_ok(parse_duration("90", &duration));
	ck_assert_uint_eq(duration, 90 * S);
	assert_ok(parse_duration("1w2d 0.5H", &duration));
	ck_assert_uint_eq(duration, 216 * HOUR + 1800 * S);
	assert_fails(parse_duration("-1h", &duration), "'-1h' is not a duration");
	assert_fails(parse_duration("", &duration), "not a duration");
}
END_TEST

START_TEST(what_is_written_reads_back)
{
	struct text text = {};
	struct when when;
	u64 seed = 1;

	for (int i = 0; i < 1000; i++) {
		s64 wall = NOW + 1000 * (s64)random_below(&seed, 9000 * HOUR / 1000);

		text.count = 0;
		put_iso_date(&text, wall);
		assert_ok(parse_when(text_string(&text), NOW, NOW, &when));
		expect(when.value == wall, "%s", text.items);
	}
	free(text.items);
}
END_TEST

UNIT_SUITE(when)
{
	tcase_add_checked_fixture(tests, set_zone, NULL);
	tcase_add_loop_test(tests, times_are_read, 0, ARRAY_SIZE(good));
	tcase_add_loop_test(tests, other_text_is_refused, 0, ARRAY_SIZE(bad));
	tcase_add_test(tests, durations_are_read);
	tcase_add_test(tests, what_is_written_reads_back);
}

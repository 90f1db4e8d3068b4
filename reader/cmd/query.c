// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cmd/query.h"
#include "print/date.h"
#include "query/lookup.h"
#include "query/when.h"

/* A history, as far as times given on the command line are concerned. */
struct span {
	const struct timeline *timeline;
	bool growing;
	s64 now;     /* on the wall clock */
	u64 present; /* on perf's clock: now while it grows, and then its end */
	bool explained;
};

static s64 wall_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * (s64)NSEC_PER_SEC + now.tv_nsec;
}

static int take_time(const char **text)
{
	s64 now = wall_now();
	struct when when;

	*text = optarg;
	return parse_when(optarg, now, now, &when);
}

bool query_option(struct query *query, int option)
{
	int err = 0;

	if (option == 'b')
		query->boot = optarg;
	else if (option == OPTION_AT)
		err = take_time(&query->at);
	else if (option == 'S')
		err = take_time(&query->since);
	else if (option == 'U')
		err = take_time(&query->until);
	else if (option >= OPTION_FILTER && option < OPTION_OWN)
		err = filter_add(&query->filter, option - OPTION_FILTER, optarg);
	else
		return false;
	if (err)
		exit(report_failure(err));
	return true;
}

static const char *default_journal(void)
{
	const char *path = access(JOURNAL_DEFAULT_FILE, F_OK) ? JOURNAL_DEFAULT_DIR :
								"./" JOURNAL_DEFAULT_FILE;

	note("reading %s", path);
	return path;
}

int query_open(struct query *query, int count, char **arguments, unsigned int what)
{
	if (count > 1)
		exit(usage_error("unexpected argument '%s'", arguments[1]));
	if (!count && access(JOURNAL_DEFAULT_FILE, F_OK) && access(JOURNAL_DEFAULT_DIR, F_OK) &&
	    errno == ENOENT)
		return fail(ENOENT,
			    "there is no ./" JOURNAL_DEFAULT_FILE " and no " JOURNAL_DEFAULT_DIR
			    "; name a journal, or make one with 'textpoke record' or "
			    "'textpoke daemon'");
	query->path = count ? arguments[0] : default_journal();
	return replay_open(&query->replay, query->path, query->boot, what);
}

int query_reopen(const struct query *query, unsigned int what, struct replay **replay)
{
	return replay_open(replay, query->path, query->boot, what);
}

void query_note_damage(const struct query *query, struct replay *replay)
{
	const char *warning = replay ? journal_warning(replay_journal(replay)) : NULL;

	if (warning && strcmp(warning, journal_warning(replay_journal(query->replay)) ?: "") != 0)
		note("%s", warning);
}

static int check_symbol(const struct query *query, const char *name)
{
	struct lifetime lifetime;
	struct replay *replay;
	int status = query_reopen(query, STATE_SYMBOLS, &replay);

	if (status)
		return status;
	status = lookup_lifetime(replay, name, &lifetime);
	if (!status)
		status = fail_unknown_symbol(replay_state(replay), name);
	replay_close(replay);
	return MIN(status, 0);
}

int query_check_symbols(const struct query *query)
{
	int err = 0;

	vector_for_each(symbol, &query->filter.symbols)
		if (!err && !is_glob(*symbol) && !strpbrk(*symbol, ":+"))
			err = check_symbol(query, *symbol);
	return err;
}

static int read_span(struct query *query, struct span *span)
{
	int err;

	*span = (struct span){ .now = wall_now() };
	err = replay_timeline(query->replay, &span->timeline);
	if (err)
		return err;
	span->growing = journal_is_growing(replay_journal(query->replay));
	span->present = span->timeline->last;
	if (span->growing)
		span->present =
			MAX(span->present, timeline_from_realtime(span->timeline, span->now));
	return 0;
}

static const char *show(const struct span *span, u64 time, char buffer[TIME_MAX])
{
	return format_time(timeline_clocks(span->timeline, time), time, buffer);
}

static u64 relative_time(struct span *span, s64 offset)
{
	char end[TIME_MAX];

	if (span->growing && offset)
		return timeline_from_realtime(span->timeline, span->now + MAX(offset, -span->now));
	if (!span->growing && !span->explained)
		note("counting from the end of the history, %s", show(span, span->present, end));
	span->explained = true;
	return offset < 0 && (u64)-offset > span->present ? 0 : span->present + offset;
}

static int resolve(struct span *span, const char *text, u64 *time)
{
	const struct timeline *timeline = span->timeline;
	struct when when;
	int err = parse_when(text, span->now, (s64)timeline_to_realtime(timeline, span->present),
			     &when);

	if (err)
		return err;
	if (when.clock == WHEN_RELATIVE)
		*time = relative_time(span, when.value);
	else if (when.clock == WHEN_PERF)
		*time = when.value;
	else
		*time = timeline_from_realtime(timeline, when.value);

	/* Dates are printed to the millisecond, and the start must be valid as printed. */
	if (when.clock == WHEN_WALL && *time < timeline->first &&
	    timeline->first - *time < NSEC_PER_MSEC)
		*time = timeline->first;
	return 0;
}

static int fail_outside(const struct span *span, const char *text, u64 time)
{
	char first[TIME_MAX], last[TIME_MAX];

	return fail(ERANGE, "the time '%s' is outside the history, %s; valid times are %s to %s",
		    text, time < span->timeline->first ? "before its start" : "after its end",
		    show(span, span->timeline->first, first), show(span, span->present, last));
}

/* Returns 0 if @time is in no gap. */
static int fail_in_gap(const struct span *span, const char *text, u64 time)
{
	const struct gap *gap = timeline_gap(span->timeline, time);
	char since[TIME_MAX], until[TIME_MAX];

	if (!gap)
		return 0;
	show(span, gap->since, since);
	if (gap->until == UINT64_MAX)
		return fail(
			ERANGE,
			"the time '%s' is inside a gap (%s) that lasts to the end of the history; "
			"the code is known from %s up to %s",
			text, reason_name(gap->reason), show(span, span->timeline->first, until),
			since);
	return fail(
		ERANGE,
		"the time '%s' is inside a gap (%s); the code is known up to %s and again from %s",
		text, reason_name(gap->reason), since, show(span, gap->until, until));
}

static int resolve_exactly(struct span *span, const char *text, u64 *time)
{
	int err = resolve(span, text, time);

	if (err)
		return err;
	if (*time < span->timeline->first || *time > span->present)
		return fail_outside(span, text, *time);
	return fail_in_gap(span, text, *time);
}

/* The last time at which the code is known. */
static u64 known_end(const struct span *span)
{
	const struct gap *gap = timeline_gap(span->timeline, span->timeline->last);
	char since[TIME_MAX];

	if (!gap)
		return span->timeline->last;
	note("the history ends in a gap (%s); stopping before it, at %s", reason_name(gap->reason),
	     show(span, gap->since, since));
	return gap->since;
}

int query_at(struct query *query, u64 *time)
{
	struct span span;
	int err = read_span(query, &span);

	if (err)
		return err;
	if (query->at)
		return resolve_exactly(&span, query->at, time);
	*time = known_end(&span);
	return 0;
}

/* Unless @exact, one end of a range may overhang the history, or lie in a gap, but not miss it. */
static int resolve_end(struct span *span, const char *text, bool exact, bool is_start, u64 *time)
{
	int err;

	if (exact)
		return resolve_exactly(span, text, time);
	err = resolve(span, text, time);
	if (err)
		return err;
	if (is_start ? *time > span->present : *time < span->timeline->first)
		return fail_outside(span, text, *time);
	err = fail_in_gap(span, text, *time);
	if (err)
		note("%s", error_text(err));
	*time = MIN(MAX(*time, span->timeline->first), span->present);
	return 0;
}

int query_range(struct query *query, bool exact, u64 *since, u64 *until)
{
	struct span span;
	int err = read_span(query, &span);

	if (err)
		return err;
	*since = span.timeline->first;
	if (query->since)
		err = resolve_end(&span, query->since, exact, true, since);
	if (err)
		return err;
	if (query->until)
		err = resolve_end(&span, query->until, exact, false, until);
	else
		*until = MAX(*since, exact ? known_end(&span) : span.present);
	if (!err && *since > *until)
		return fail(ERANGE, "--since '%s' is later than --until '%s'", query->since,
			    query->until);
	return err;
}

int query_note_gaps(const struct query *query, u64 since, u64 until)
{
	const struct timeline *timeline;
	size_t count = 0;
	int err = replay_timeline(query->replay, &timeline);

	if (err)
		return err;
	vector_for_each(gap, &timeline->gaps)
		count += gap->since < until && gap->until > since;
	if (count)
		note("the history has %zu gap%s in this time, of which only the net change is known; "
		     "see 'textpoke log --mechanism resync'",
		     count, count == 1 ? "" : "s");
	return 0;
}

int query_close(struct query *query, int status)
{
	if (status < 0) {
		status = report_failure(status);
		clearerr(stdout); /* or a failure to write would be reported twice */
	}
	if (query->replay) {
		const char *warning = journal_warning(replay_journal(query->replay));

		if (warning)
			note("%s", warning);
		replay_close(query->replay);
	}
	filter_free(&query->filter);
	return status;
}

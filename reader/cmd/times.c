// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <sys/stat.h>

#include "cmd/query.h"
#include "journal/io.h"
#include "print/date.h"

/* A recorder that verifies, or starts a segment, writes nothing for some seconds. */
#define PATIENCE_MS 10000

#define show(times, time) \
	format_time(timeline_clocks((times)->timeline, time), time, (char[TIME_MAX]){})

/* Opening a boot */

static bool is_directory(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISDIR(st.st_mode);
}

static bool is_default_directory(const char *path)
{
	struct stat st, usual;

	return !stat(path, &st) && !stat(JOURNAL_DEFAULT_DIR, &usual) &&
	       st.st_dev == usual.st_dev && st.st_ino == usual.st_ino;
}

static bool is_live(const struct query *query)
{
	if (journal_is_growing(replay_journal(query->replay)))
		return true;
	if (!query->boot && is_default_directory(query->path))
		return true;
	return is_directory(query->path) && is_running_boot(replay_identity(query->replay));
}

static int find_present(struct query *query)
{
	struct times *times = &query->times;
	int err;

	if (times->has_present)
		return 0;
	err = present_find(query->path, query->boot, PATIENCE_MS, &times->present);
	if (err)
		return err;
	times->has_present = true;
	replay_forget_timeline(query->replay);
	return replay_timeline(query->replay, &times->timeline);
}

static int enter_boot(struct query *query, const struct boot *boot)
{
	struct times *times = &query->times;
	int err;

	if (!strcmp(boot->id, replay_identity(query->replay)->boot_id))
		return 0;
	err = query_change_boot(query, boot->id);
	if (err)
		return err;
	/* What is known of the present waits for the latest boot, whose turn comes last. */
	times->live = times->latest_is_live && !boot->next_start;
	return replay_timeline(query->replay, &times->timeline);
}

/* Which boots */

static bool is_the_end(const struct moment *moment)
{
	return !moment->text || (moment->when.clock == WHEN_RELATIVE && !moment->when.value);
}

static bool is_date(const struct moment *moment)
{
	return moment->text && moment->when.clock == WHEN_WALL;
}

static s64 last_date(const struct times *times)
{
	return (s64)timeline_to_realtime(times->timeline, times->timeline->last);
}

/* Within the boot that is open it goes by a clock that nobody can set, and before that by date. */
static struct when count_back(const struct query *query, s64 present, s64 offset)
{
	const struct times *times = &query->times;
	s64 last = (s64)times->timeline->last, uptime = (s64)clock_now(CLOCK_BOOTTIME);

	if (!times->live && offset >= -last)
		return (struct when){ WHEN_PERF, last + offset, 0 };
	if (times->live && offset >= -uptime && timeline_clocks(times->timeline, 0)->boottime &&
	    is_running_boot(replay_identity(query->replay)))
		return (struct when){ WHEN_PERF,
				      (s64)timeline_from_boottime(times->timeline, uptime + offset),
				      0 };
	return (struct when){ WHEN_WALL, present + MAX(offset, -present), 0 };
}

/* Returns 1 if it counts from the end of a finished history. */
static int read_moment(struct query *query, const char *text, struct moment *moment)
{
	struct times *times = &query->times;
	s64 now = (s64)clock_now(CLOCK_REALTIME), present = times->live ? now : last_date(times);
	struct when *when = &moment->when;
	int err = text ? parse_when(text, now, present, when) : 0;

	moment->text = text;
	moment->in_seconds = when->clock == WHEN_PERF;
	if (err || !text || when->clock != WHEN_RELATIVE)
		return err;
	/* On this machine "now" has but one meaning, even for a recording that has ended. */
	if (when->value)
		*when = count_back(query, present, when->value);
	else if (is_running_boot(replay_identity(query->replay)))
		times->live = true;
	return !times->live;
}

/* perf's seconds belong to one boot, and a range with no start lies in that of its end. */
static int find_boots(struct query *query, bool is_range)
{
	struct times *times = &query->times;
	const struct moment *since = &times->since, *until = &times->until;
	struct boot_search search = {
		.dir = query->path,
		.since = INT64_MAX,
		.until = INT64_MAX,
		.boot_id = replay_identity(query->replay)->boot_id,
		.timeline = times->timeline,
		.open_ended = times->live || !is_date(until),
	};
	bool spans = is_range && is_date(since);
	int err;

	if (!query->boot && is_directory(query->path)) {
		if (is_date(until)) {
			search.since = until->when.value;
			search.until = until->when.value + until->when.grain;
		}
		if (spans)
			search.since = MIN(since->when.value, search.until);
	}
	if (search.since == INT64_MAX)
		search.open_ended = true;
	err = boots_find(&search, &times->boots);
	if (!spans)
		times->boots.count = MIN(times->boots.count, 1);
	return err;
}

static int plan(struct query *query, const char *until, bool is_range)
{
	struct times *times = &query->times;
	int from_end, status;

	/* The timeline is read only once, if it is known beforehand that the present is wanted. */
	times->live = is_live(query);
	if (times->live && !until)
		status = find_present(query);
	else
		status = replay_timeline(query->replay, &times->timeline);
	if (status)
		return status;
	from_end = read_moment(query, query->since, &times->since);
	status = from_end < 0 ? from_end : read_moment(query, until, &times->until);
	if (status < 0)
		return status;
	if (from_end || status)
		note("counting from the end of the history, %s",
		     show(times, times->timeline->last));
	times->planned = true;
	times->latest_is_live = times->live;
	return find_boots(query, is_range);
}

/* Times within the boot that is open */

/* A date that was printed stands for all the instants that are printed so. */
struct instants {
	u64 first, last;
};

/* The last time of which the history has anything to say. */
static u64 end_of(const struct times *times)
{
	if (times->live && times->has_present && !times->present.why)
		return MAX(times->present.now, times->timeline->last);
	return times->timeline->last;
}

/* Of a date that came twice, a range takes in both. */
static struct instants convert(const struct times *times, const struct moment *moment)
{
	const struct when *when = &moment->when;
	typeof(&timeline_from_realtime) from_date =
		moment == &times->since ? timeline_first_from_realtime : timeline_from_realtime;

	if (when->clock == WHEN_PERF)
		return (struct instants){ when->value, when->value };
	return (struct instants){ from_date(times->timeline, when->value),
				  from_date(times->timeline, when->value + when->grain) };
}

static int resolve(struct query *query, const struct moment *moment, struct instants *instants)
{
	struct times *times = &query->times;
	int err = 0;

	if (is_the_end(moment)) {
		err = times->live ? find_present(query) : 0;
		instants->first = times->live ? times->present.now : times->timeline->last;
		/* Even if no time seems to have passed since the history ended. */
		if (times->live && times->present.why)
			instants->first = MAX(instants->first, times->timeline->last + 1);
		instants->last = instants->first;
		return err;
	}
	*instants = convert(times, moment);
	if (!times->live || instants->first <= times->timeline->last)
		return 0;
	/* Catching up may also show that the clock was set. */
	err = find_present(query);
	if (!err)
		*instants = convert(times, moment);
	return err;
}

/* Returns 0 unless @time is past the point up to which a live history is true. */
static int fail_unknown(const struct times *times, u64 time)
{
	const struct present *present = &times->present;

	if (!times->live || !times->has_present || !present->why || time <= present->known)
		return 0;
	return fail_because(present->why, "the history is true only up to %s",
			    show(times, present->known));
}

static int fail_outside(const struct times *times, const struct moment *moment, u64 time)
{
	const struct boot *boot = &times->boots.items[times->nr_visited - 1];
	u64 first = times->timeline->first, end = end_of(times);
	char next[TIME_MAX];

	if (time < first || !boot->next_start)
		return fail(ERANGE,
			    "the time '%s' is outside the history, %s; valid times are %s to %s",
			    moment->text, time < first ? "before its start" : "after its end",
			    show(times, first), show(times, end));
	return fail(ERANGE,
		    "the time '%s' is outside the history, between two boots; "
		    "valid times are %s to %s, and from %s",
		    moment->text, show(times, first), show(times, end),
		    format_date(boot->next_start, next));
}

static int fail_in_gap(const struct times *times, const struct moment *moment,
		       const struct gap *gap)
{
	const char *text = moment->text ?: "now";

	if (gap_end(gap) == UINT64_MAX)
		return fail(
			ERANGE,
			"the time '%s' is inside a gap (%s) that lasts to the end of the history; "
			"the code is known from %s up to %s",
			text, reason_name(gap->reason), show(times, times->timeline->first),
			show(times, gap->since));
	return fail(
		ERANGE,
		"the time '%s' is inside a gap (%s); the code is known up to %s and again from %s",
		text, reason_name(gap->reason), show(times, gap->since), show(times, gap_end(gap)));
}

/* Takes the instant at which the code is known that is closest to the last, or to the first. */
static int pick_known(const struct times *times, const struct moment *moment,
		      struct instants instants, bool is_start, u64 *time)
{
	const struct timeline *timeline = times->timeline;
	const struct gap *gap;
	int err = fail_unknown(times, instants.first);

	if (err)
		return err;
	if (instants.last < timeline->first || instants.first > end_of(times))
		return fail_outside(times, moment, instants.first);
	instants.first = MAX(instants.first, timeline->first);
	instants.last = MIN(instants.last, end_of(times));
	*time = is_start ? instants.first : instants.last;
	gap = timeline_doubt(timeline, *time);
	if (!gap)
		return 0;
	*time = is_start ? gap_end(gap) : gap->since;
	if (*time < instants.first || *time > instants.last || timeline_doubt(timeline, *time))
		return fail_in_gap(times, moment, gap);
	return 0;
}

/* The last time at which the code is known. */
static u64 known_end(const struct times *times)
{
	const struct gap *gap, *earliest = NULL;
	u64 end = times->timeline->last;

	while ((gap = timeline_doubt(times->timeline, end))) {
		earliest = gap;
		end = gap->since;
	}
	if (earliest)
		note("the history ends in a gap (%s); stopping before it, at %s",
		     reason_name(earliest->reason), show(times, end));
	return end;
}

static int find_exact_end(struct query *query, const struct moment *moment, u64 *time)
{
	const struct times *times = &query->times;
	struct instants instants;

	if (moment->text || times->live)
		return resolve(query, moment, &instants) ?:
			       pick_known(times, moment, instants, false, time);
	*time = known_end(times);
	return 0;
}

static void note_if_in_gap(const struct times *times, const struct moment *moment, u64 time)
{
	const struct gap *gap = moment->text ? timeline_gap(times->timeline, time) : NULL;

	if (gap)
		note("%s", error_text(fail_in_gap(times, moment, gap)));
}

static int find_loose_end(struct query *query, const struct moment *moment, u64 *time)
{
	struct times *times = &query->times;
	struct instants instants;
	int err = resolve(query, moment, &instants);

	if (err)
		return err;
	if (instants.last < times->timeline->first)
		return fail_outside(times, moment, instants.last);
	times->refusal = fail_unknown(times, instants.first);
	note_if_in_gap(times, moment, instants.first);
	*time = MIN(instants.last, end_of(times));
	return 0;
}

/* Who asks for what has changed since yesterday wants all of a younger history. */
static int find_start(struct query *query, bool exact, struct range *range)
{
	const struct times *times = &query->times;
	const struct moment *moment = &times->since;
	struct instants instants;
	int err = resolve(query, moment, &instants);

	if (err)
		return err;
	if (instants.last < times->timeline->first && (!moment->in_seconds || !exact)) {
		if (!moment->in_seconds)
			note("'%s' is before the start of this history; starting at %s",
			     moment->text, show(times, times->timeline->first));
		return 0;
	}
	range->from_start = false;
	if (exact)
		return pick_known(times, moment, instants, true, &range->since);
	if (instants.first > end_of(times))
		return fail_unknown(times, instants.first) ?:
			       fail_outside(times, moment, instants.first);
	note_if_in_gap(times, moment, instants.first);
	range->since = MAX(instants.first, times->timeline->first);
	return 0;
}

static int fail_reversed(const struct times *times)
{
	return fail(ERANGE, "--since '%s' is later than --until '%s'", times->since.text,
		    times->until.text ?: "now");
}

int query_at(struct query *query, u64 *time)
{
	struct times *times = &query->times;
	int err = plan(query, query->at, false);

	if (err)
		return err;
	times->nr_visited = 1;
	return enter_boot(query, times->boots.items) ?: find_exact_end(query, &times->until, time);
}

int query_since(struct query *query, u64 at, u64 *since)
{
	struct range range = { .from_start = true };
	int err = query->since ? find_start(query, false, &range) : 0;

	*since = range.since;
	return !err && *since > at && query->at ? fail_reversed(&query->times) : err;
}

/* Between boots only the wall clock counts. */
static void place_range(const struct times *times, struct range *range)
{
	const struct boot *first = times->boots.items, *last = first + times->boots.count - 1;
	s64 start = MAX(first->start, times->since.when.value), end = last->end;

	range->total = range->until - range->since;
	if (range->is_alone)
		return;
	if (times->latest_is_live && !last->next_start)
		end = (s64)clock_now(CLOCK_REALTIME);
	if (is_date(&times->until))
		end = MIN(end, times->until.when.value);
	range->total = MAX(end - start, 0);
	range->offset = MAX((s64)timeline_to_realtime(times->timeline, range->since) - start, 0);
}

static int find_range(struct query *query, bool exact, bool is_last, struct range *range)
{
	struct times *times = &query->times;
	const struct moment *until = is_last ? &times->until : &(struct moment){};
	int err = 0;

	range->since = times->timeline->first;
	if (range->is_first && times->since.text)
		err = find_start(query, exact, range);
	if (err)
		return err;
	err = exact ? find_exact_end(query, until, &range->until) :
		      find_loose_end(query, until, &range->until);
	if (err)
		return err;
	if (range->since > range->until && !is_the_end(until))
		return fail_reversed(times);
	range->until = MAX(range->until, range->since);
	place_range(times, range);
	return 1;
}

int query_next_range(struct query *query, bool exact, struct range *range)
{
	struct times *times = &query->times;
	int err = times->planned ? 0 : plan(query, query->until, true);

	if (err)
		return err;
	if (times->nr_visited == times->boots.count)
		return times->refusal;
	*range = (struct range){
		.from_start = true,
		.is_first = !times->nr_visited,
		.is_alone = times->boots.count == 1,
	};
	err = enter_boot(query, &times->boots.items[times->nr_visited++]);
	if (err)
		return err;
	return find_range(query, exact, times->nr_visited == times->boots.count, range);
}

int query_range(struct query *query, bool exact, u64 *since, u64 *until)
{
	struct range range = {};
	int status = query_next_range(query, exact, &range);

	if (status < 0)
		return status;
	if (!range.is_alone)
		return fail(ERANGE,
			    "the times from '%s' on lie in %zu boots; choose one with --boot",
			    query->since, query->times.boots.count);
	*since = range.since;
	*until = range.until;
	return query->times.refusal;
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

void note_if_thinned(const struct state *state)
{
	if (state->thinned)
		note("classic filters are left out, as they were evicted from the history of that time");
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cmd/query.h"
#include "journal/io.h"
#include "query/lookup.h"

static int check_time(const char *text, struct when *when)
{
	s64 now = (s64)clock_now(CLOCK_REALTIME);

	return parse_when(text, now, now, when);
}

static int take_time(const char **text)
{
	struct when when;

	*text = optarg;
	return check_time(optarg, &when);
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

static bool is_on_clock(const char *text, unsigned int clock)
{
	struct when when;

	return text && !check_time(text, &when) && when.clock == clock;
}

/* Seconds since boot come from perf, and so go with the recording that it has left here. */
static bool is_about_present(const struct query *query)
{
	const char *end = query->at ?: query->until;

	return query->about_present || is_on_clock(end, WHEN_RELATIVE) ||
	       is_on_clock(query->since, WHEN_RELATIVE) ||
	       (!end && is_on_clock(query->since, WHEN_WALL));
}

static bool prefers_daemon(const struct query *query)
{
	if (access(JOURNAL_DEFAULT_FILE, F_OK))
		return true;
	return is_about_present(query) && journal_is_growing_at(JOURNAL_DEFAULT_FILE) <= 0 &&
	       journal_is_growing_at(JOURNAL_DEFAULT_DIR) > 0;
}

static const char *default_journal(const struct query *query)
{
	const char *path = prefers_daemon(query) ? JOURNAL_DEFAULT_DIR : "./" JOURNAL_DEFAULT_FILE;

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
	query->path = count ? arguments[0] : default_journal(query);
	query->what = what;
	return replay_open(&query->replay, query->path, query->boot, what);
}

static void close_replay(struct query *query)
{
	const char *warning = query->replay ? journal_warning(replay_journal(query->replay)) : NULL;

	if (warning)
		note("%s", warning);
	replay_close(query->replay);
	query->replay = NULL;
}

int query_change_boot(struct query *query, const char *boot_id)
{
	close_replay(query);
	query->boot = boot_id;
	return query_reopen(query, query->what, &query->replay);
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

int query_close(struct query *query, int status)
{
	if (status < 0) {
		status = report_failure(status);
		clearerr(stdout); /* or a failure to write would be reported twice */
	}
	close_replay(query);
	free(query->times.boots.items);
	filter_free(&query->filter);
	return status;
}

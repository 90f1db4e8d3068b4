/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the commands that read a history share: which journal, which boot, which
 * times and which changes.
 *
 *	struct query query = {};
 *
 *	while ((option = next_option(argc, argv, BOOT_LETTERS "o:", options)) != -1)
 *		if (!query_option(&query, option))
 *			...
 *	err = query_open(&query, argc - optind, argv + optind, STATE_MEMORY) ?: work(&query);
 *	return query_close(&query, err);
 */
#ifndef CMD_QUERY_H
#define CMD_QUERY_H

#include "cmd/cmd.h"
#include "cmd/times.h"
#include "journal/replay.h"
#include "query/filter.h"

/* A command numbers its own long options from OPTION_OWN. */
enum {
	OPTION_AT = 256,
	OPTION_FILTER = OPTION_AT + 1,
	OPTION_OWN = OPTION_FILTER + FILTER_FIELDS
};

/* Each command lists the options that it takes, with their letters and their help. */
/* clang-format off */
#define BOOT_LETTERS	"b:"
#define BOOT_OPTION	{ "boot", required_argument, NULL, 'b' }
#define BOOT_HELP \
	"  -b, --boot BOOT       0 for the latest, -1 for the one before, or a boot id\n"

#define AT_OPTION	{ "at", required_argument, NULL, OPTION_AT }
#define AT_HELP \
	"      --at TIME         as it was then (default: now, or when a recording ended)\n"

#define RANGE_LETTERS	"S:U:"
#define RANGE_OPTIONS \
	{ "since", required_argument, NULL, 'S' }, \
	{ "until", required_argument, NULL, 'U' }
#define RANGE_HELP \
	"  -S, --since TIME      from then on\n" \
	"  -U, --until TIME      up to then\n"

#define AUTHOR_OPTIONS \
	{ "mechanism", required_argument, NULL, OPTION_FILTER + FILTER_MECHANISM }, \
	{ "pid", required_argument, NULL, OPTION_FILTER + FILTER_PID }, \
	{ "comm", required_argument, NULL, OPTION_FILTER + FILTER_COMM }
#define AUTHOR_HELP \
	"      --mechanism NAME  jump_label, static_call, ftrace, kprobe, bpf, module,\n" \
	"                        other, resync or unexplained\n" \
	"      --pid PID         only by this process or thread\n" \
	"      --comm GLOB       only by tasks of this name\n"

#define FILTER_OPTIONS \
	AUTHOR_OPTIONS, \
	{ "symbol", required_argument, NULL, OPTION_FILTER + FILTER_SYMBOL }, \
	{ "module", required_argument, NULL, OPTION_FILTER + FILTER_MODULE }
#define FILTER_HELP \
	AUTHOR_HELP \
	"      --symbol GLOB     only in these functions\n" \
	"      --module GLOB     only in these modules, or in 'kernel'\n"

#define JOURNAL_HELP \
	"JOURNAL is a file or the daemon's directory.  By default it is\n" \
	"./" JOURNAL_DEFAULT_FILE " if that exists, else " JOURNAL_DEFAULT_DIR "; but a question\n" \
	"about the present goes to a running daemon before a finished file.\n"
#define TIME_HELP \
	"TIME is perf's seconds since boot (1234.5), a date or time as journalctl takes\n" \
	"it (\"2027-01-02 14:02\", 14:02, yesterday), or relative (-10m, \"2 hours ago\").\n" \
	"A date finds its boot.  A time that the history has not reached is an error.\n"
/* clang-format on */

struct query {
	const char *boot, *at, *since, *until; /* as typed, or NULL */
	struct filter filter;
	bool about_present; /* whatever the times say */

	/* From query_open(). */
	const char *path;
	unsigned int what;
	struct replay *replay;

	struct times times;
};

/* Takes @option, with optarg, if it is one of the above.  Exits if the value is bad. */
bool query_option(struct query *query, int option);

/*
 * Opens the journal that the @count remaining arguments name: one, or none for
 * the default.  For a question about the present, that is the daemon's history
 * if it is being written and the file here is not.  @what is as for state_init().
 */
int query_open(struct query *query, int count, char **arguments, unsigned int what);

/* Replaces the replay with a new one, of the boot with that id. */
int query_change_boot(struct query *query, const char *boot_id);

/* Another replay of the same history, from its start. */
int query_reopen(const struct query *query, unsigned int what, struct replay **replay);

/* Prints what only that one has seen to be wrong.  Takes NULL. */
void query_note_damage(const struct query *query, struct replay *replay);

/* Fails, with candidates, if --symbol names a function that never existed. */
int query_check_symbols(const struct query *query);

/*
 * Prints the journal's warning, and frees all.  A negative @status is a failure
 * to report; any other is returned as the exit status.
 */
int query_close(struct query *query, int status);

#endif

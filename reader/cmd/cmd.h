/* SPDX-License-Identifier: GPL-2.0-only */
/* What the commands share.  Only they print and choose an exit status. */
#ifndef CMD_CMD_H
#define CMD_CMD_H

#include <getopt.h>
#include <limits.h>

#include "model/util.h"

#define EXIT_FINDING 1
#define EXIT_ERROR   2

struct command {
	const char *name;
	const char *summary; /* a line for "textpoke --help" */
	const char *help;    /* usage, options and examples */
	int (*run)(int argc, char **argv);
};

/* The command that is running, for its help. */
extern const struct command *current_command;

/* Prints "textpoke: ..." on stderr. */
void note(const char *format, ...) PRINTF_LIKE(1, 2);

/* These print, and return EXIT_ERROR. */
int report_failure(int err);
int usage_error(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * getopt_long(), which also answers -h and --help, and exits on a bad option.
 * End @options with OPTIONS_END.
 */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

/* clang-format off */
#define OPTIONS_END { "help", no_argument, NULL, 'h' }, {}
/* clang-format on */

/* Takes "64k", "256M", "1.5 GB" or "2GiB"; all are powers of 1024. */
int parse_size(const char *text, u64 *size);

bool is_same_file(const char *one, const char *other);

/*
 * An output is written where a symbolic link leads, and the link stays.  If
 * *@path is a link to a file, to a directory or to nothing yet, this points it
 * at @target, which names that.  Call it first for every output.
 */
int follow_link(const char **path, char target[PATH_MAX]);

/* Refuses "-", a device or a directory as the place for @what, which needs a file. */
int require_file(const char *path, const char *what);

/*
 * Moves what is at @path to PATH.old, as perf does, unless it is empty, a link
 * or a device.  A journal that is being written stays, and EEXIST is returned.
 */
int keep_old(const char *path);

#endif

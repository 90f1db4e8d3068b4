/* SPDX-License-Identifier: GPL-2.0-only */
/* What the commands that subscribe share: their options, signals and child. */
#ifndef CMD_SESSION_H
#define CMD_SESSION_H

#include "cmd/cmd.h"
#include "record/recorder.h"

/* clang-format off */
#define SESSION_OPTIONS \
	{ "stack", no_argument, NULL, 's' }, \
	{ "buffer", required_argument, NULL, 'B' }
#define SESSION_HELP \
	"      --stack           add the kernel stack of each change\n" \
	"      --buffer SIZE     room for bursts, from 64K to 512M (default: 32M)\n"
/* clang-format on */

/* Takes @option, with optarg, if it is one of the above.  Exits if the value is bad. */
bool session_option(struct recorder_options *options, int option);

/* Blocks SIGINT, SIGTERM and, unless it is ignored, SIGHUP.  Returns a descriptor that reads them.
 */
int session_signals(void);

/*
 * Records while @command runs as a direct child, which starts once recording
 * has and inherits @out as its stdout unless that is -1.  SIGINT, SIGTERM,
 * SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2 reach it once each.  With no command,
 * records until SIGINT, SIGTERM or SIGHUP.
 *
 * Leaves the command's exit status in *@status, as a shell would give it, or
 * -1 if it could not start.  Trouble with recording does not end the command.
 * EEXIST, before it starts, means that another recorder has the name.
 */
int session_run(const struct recorder_options *options, char **command, int out,
		struct tally *tally, int *status);

/* Says how many changes were kept in @path, and how many lost. */
void session_report(const struct tally *tally, const char *path);

#endif

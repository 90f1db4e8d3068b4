/* SPDX-License-Identifier: GPL-2.0-only */
/* Recording around a child command, for "record" and "perf". */
#ifndef CMD_SESSION_H
#define CMD_SESSION_H

#include "live/recorder.h"

/*
 * Records while @command runs as a direct child, which starts once recording
 * has and inherits @out as its stdout unless that is -1.  SIGINT, SIGTERM,
 * SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2 reach it once each.  With no command,
 * records until SIGINT, SIGTERM or SIGHUP.
 *
 * Leaves the command's exit status in *@status, as a shell would give it, or
 * -1 if it never started.  If recording fails, the command still runs to its
 * end.
 */
int session_run(const struct recorder_options *options, char **command, int out,
		struct tally *tally, int *status);

/* Says how many changes were kept in @path, and how many lost. */
void session_report(const struct tally *tally, const char *path);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* What the tests' instruments share.  They exit with 2 at the first surprise. */
#ifndef TOOL_H
#define TOOL_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/types.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define must(call)   must_succeed(call, #call)

static inline long must_succeed(long result, const char *what)
{
	if (result < 0)
		err(2, "%s", what);
	return result;
}

static inline void *must_have(void *pointer)
{
	if (!pointer)
		err(2, "no memory or no file");
	return pointer;
}

static inline void write_file(const char *path, const char *text)
{
	int fd = must(open(path, O_WRONLY));

	must(write(fd, text, strlen(text)));
	close(fd);
}

/* Runs @command, unless that is empty, and insists that it succeeds. */
static inline void run_command(char **command)
{
	int status;

	if (!*command)
		return;
	fflush(stdout);
	if (!must(fork())) {
		execvp(*command, command);
		err(2, "%s", *command);
	}
	must(wait(&status));
	if (status)
		errx(2, "%s failed", *command);
}

#endif

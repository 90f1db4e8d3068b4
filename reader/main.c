// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/cmd.h"

extern const struct command status_command, watch_command, record_command, log_command,
	merge_command, perf_command, verify_command, blame_command, diff_command, image_command,
	daemon_command;

static const struct command *const commands[] = {
	&status_command, &watch_command, &record_command, &log_command,
	&merge_command,	 &perf_command,	 &verify_command, &blame_command,
	&diff_command,	 &image_command, &daemon_command,
};

static int help(void)
{
	puts("usage: textpoke [COMMAND] [OPTION...]\n\n"
	     "The history of the running kernel's changes to its own code.\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		printf("  %-8s %s\n", commands[i]->name, commands[i]->summary);
	puts("\n'textpoke COMMAND --help' shows a command's options, with examples.");
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	const char *name = argv[0];

	if (!strcmp(name, "help") && argc > 1)
		return run(2, (char *[]){ argv[1], "--help", NULL });
	if (!strcmp(name, "help") || !strcmp(name, "--help") || !strcmp(name, "-h"))
		return help();
	if (!strcmp(name, "--version") || !strcmp(name, "-V")) {
		puts("textpoke " TEXTPOKE_VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		current_command = commands[i];
		if (!strcasecmp(name, current_command->name))
			return current_command->run(argc, argv);
	}
	note("unknown command '%s'; see 'textpoke --help'", name);
	return EXIT_ERROR;
}

/* A journal must not get the number of a standard stream that is closed, and with it a message. */
static void reserve_streams(void)
{
	int fd;

	do
		fd = open("/", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

int main(int argc, char **argv)
{
	int status;

	reserve_streams();
	status = argc > 1 ? run(argc - 1, argv + 1) : run(1, (char *[]){ "status", NULL });
	if (fflush(stdout) || ferror(stdout)) {
		note("cannot write the output: %m");
		return EXIT_ERROR;
	}
	return status;
}

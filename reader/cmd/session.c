// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cmd/announce.h"
#include "cmd/session.h"
#include "target/running.h"

bool session_option(struct recorder_options *options, int option)
{
	u64 size;
	int err;

	if (option == 's')
		options->stacks = true;
	if (option != 'B')
		return option == 's';

	err = parse_size(optarg, &size);
	if (err)
		exit(usage_error("%s", error_text(err)));
	if (size < TEXTPOKE_BUFFER_MIN || size > TEXTPOKE_BUFFER_MAX)
		exit(usage_error("a buffer of '%s' is not between 64K and 512M", optarg));
	for (options->buffer_size = TEXTPOKE_BUFFER_MIN; options->buffer_size < size;)
		options->buffer_size *= 2;
	return true;
}

static int catch_signals(const int *extra)
{
	struct sigaction hangup;
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	/* A blocked signal arrives even if it is ignored, as this one is under nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	for (; *extra; extra++)
		sigaddset(&set, *extra);
	/* A file that may grow no more is a full disk, and no reason to die. */
	signal(SIGXFSZ, SIG_IGN);
	sigprocmask(SIG_BLOCK, &set, NULL);
	fd = signalfd(-1, &set, SFD_CLOEXEC);
	return fd < 0 ? fail_errno("cannot catch signals") : fd;
}

int session_signals(void)
{
	return catch_signals((int[]){ 0 });
}

static int spawn(pid_t *child, char **command, int out)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t set;
	int err;

	posix_spawn_file_actions_init(&actions);
	if (out >= 0)
		posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
	sigemptyset(&set);
	posix_spawnattr_setsigmask(&attributes, &set);
	sigaddset(&set, SIGXFSZ);
	posix_spawnattr_setsigdefault(&attributes, &set);

	err = posix_spawnp(child, command[0], &actions, &attributes, command, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return err ? fail_because(-err, "cannot run '%s'", command[0]) : 0;
}

/* Waits for a signal and deals with it.  Returns true once the child has ended. */
static bool attend(int signals, pid_t child, int *status)
{
	struct signalfd_siginfo info;
	int result;

	if (read(signals, &info, sizeof(info)) != sizeof(info))
		return false;
	/* The terminal has sent its signals to the child too. */
	if (info.ssi_signo != SIGCHLD && info.ssi_code != SI_KERNEL)
		kill(child, (int)info.ssi_signo);
	if (waitpid(child, &result, WNOHANG) != child)
		return false;
	*status = WIFSIGNALED(result) ? 128 + WTERMSIG(result) : WEXITSTATUS(result);
	return true;
}

static int run_child(struct recorder *recorder, int signals, char **command, int out, int *status)
{
	sigset_t pending;
	pid_t child;
	int err;

	/* A Ctrl-C while the baseline was taken has reached us alone. */
	if (!sigpending(&pending) && sigismember(&pending, SIGINT)) {
		*status = 128 + SIGINT;
		return 0;
	}
	/* If that was inherited as ignored, there would be no status to wait for. */
	signal(SIGCHLD, SIG_DFL);
	err = spawn(&child, command, out);
	if (err)
		return err;
	do
		recorder_run(recorder, signals);
	while (!attend(signals, child, status));
	return 0;
}

static void note_trouble(int err, void *path)
{
	announce_state(path, err);
}

static int record_target(struct target *target, struct recorder_options options, int signals,
			 char **command, int out, struct tally *tally, int *status)
{
	struct recorder *recorder;
	int err;

	/* A command has the terminal to itself, and we say what went wrong at its end. */
	if (!command)
		options.observer = (struct recorder_observer){ .trouble = note_trouble,
							       .context = (void *)options.path };
	err = keep_old(options.path) ?: recorder_open(&recorder, target, &options);
	if (err)
		return err;
	if (command) {
		err = run_child(recorder, signals, command, out, status);
	} else {
		note("recording in %s; end it with Ctrl-C", options.path);
		recorder_run(recorder, signals);
	}
	return recorder_close(recorder, tally) ?: err;
}

int session_run(const struct recorder_options *options, char **command, int out,
		struct tally *tally, int *status)
{
	bool has_child = command && command[0];
	int signals = has_child ? catch_signals((int[]){ SIGCHLD, SIGQUIT, SIGUSR1, SIGUSR2, 0 }) :
				  session_signals();
	struct target *target = NULL;
	int err;

	*status = has_child ? -1 : 0;
	*tally = (struct tally){};
	if (signals < 0)
		return signals;
	/* An old journal is moved aside only if there can be a new one. */
	err = require_file(options->path, "the journal") ?: running_open(&target);
	if (!err)
		err = record_target(target, *options, signals, has_child ? command : NULL, out,
				    tally, status);
	target_close(target);
	close(signals);
	return err;
}

void session_report(const struct tally *tally, const char *path)
{
	if (tally->gaps && !tally->lost)
		note("%" PRIu64 " changes kept in %s, an unknown number lost", tally->kept, path);
	else
		note("%" PRIu64 " change%s kept in %s, %" PRIu64 " lost", tally->kept,
		     tally->kept == 1 ? "" : "s", path, tally->lost);
	if (tally->gaps)
		note("the journal marks the gap%s; 'textpoke log' shows when and why",
		     tally->gaps == 1 ? "" : "s");
}

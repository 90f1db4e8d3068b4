// SPDX-License-Identifier: GPL-2.0-only
#include <link.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <unistd.h>

#include "cmd/announce.h"
#include "cmd/session.h"
#include "model/names.h"
#include "query/when.h"
#include "record/verify.h"
#include "target/device.h"

#define DEFAULT_SIZE	 (UINT64_C(256) << 20)
#define DEFAULT_INTERVAL (600 * NSEC_PER_SEC)

/* How often one verification may find the journal behind before it is put off. */
#define MAX_WAITS 16

enum {
	OPTION_DIR = 256,
	OPTION_SIZE,
	OPTION_AGE,
	OPTION_INTERVAL
};

struct daemon {
	struct recorder_options options;
	struct recorder *recorder;
	u64 interval;
	int waits;
	u64 unexplained, first_addr; /* as last announced */
};

static int observe(const struct event *event, void *context)
{
	(void)context;
	if (event->type == EVENT_LOST)
		announce_loss(&event->lost);
	return 0;
}

static int catch_up(void *context)
{
	struct daemon *daemon = context;

	if (++daemon->waits > MAX_WAITS)
		return fail(EAGAIN, "changes are being lost");
	return recorder_sync(daemon->recorder);
}

static void announce_verdict(struct daemon *daemon, const struct verdict *verdict)
{
	u64 count = verdict->findings.count, addr = count ? verdict->findings.items[0].addr : 0;
	struct place place = { .name = "an unknown region" };

	if (count && (count != daemon->unexplained || addr != daemon->first_addr)) {
		state_locate(recorder_state(daemon->recorder), addr, &place);
		announce_unexplained(place.name, count);
	}
	daemon->unexplained = count;
	daemon->first_addr = addr;
}

static int verify_now(struct daemon *daemon)
{
	int device = recorder_device(daemon->recorder);
	struct verdict verdict = { 0 };
	struct replay *replay = NULL;
	int err = recorder_sync(daemon->recorder);

	daemon->waits = 0;
	err = err ?: replay_open(&replay, daemon->options.path, NULL, STATE_MEMORY);
	err = err ?: verify(device, replay, catch_up, daemon, &verdict);
	if (!err && device_is_blind(device))
		err = fail(EAGAIN, "the hooks are disarmed");
	if (!err) {
		announce_verdict(daemon, &verdict);
		err = recorder_note_verdict(daemon->recorder, verdict.findings.count);
	}
	verdict_free(&verdict);
	replay_close(replay);
	return err;
}

/*
 * Loading the libraries maps up to 6 MB of them that the daemon never reads again: mostly the
 * relocations of the disassembler, and of the cryptography behind libkmod.
 */
static int release_library(struct dl_phdr_info *library, size_t size, void *context)
{
	(void)size;
	(void)context;
	for (int i = 0; *library->dlpi_name && i < library->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
		uintptr_t start = library->dlpi_addr + segment->p_vaddr;
		size_t offset = start % getpagesize();

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
			madvise((void *)(start - offset), offset + segment->p_memsz, MADV_DONTNEED);
	}
	return 0;
}

/* Counted from the end of the last verification, so that recording is never starved. */
static void set_alarm(u64 interval)
{
	struct itimerval timer = {
		.it_value = { (time_t)(interval / NSEC_PER_SEC),
			      (suseconds_t)(interval % NSEC_PER_SEC / 1000) },
	};

	setitimer(ITIMER_REAL, &timer, NULL);
}

static int serve(struct daemon *daemon, int signals)
{
	struct signalfd_siginfo info;

	announce_ready(daemon->options.path);
	for (;;) {
		int err;

		malloc_trim(0);
		dl_iterate_phdr(release_library, NULL);
		set_alarm(daemon->interval);
		err = recorder_run(daemon->recorder, signals);
		if (err || read(signals, &info, sizeof(info)) != sizeof(info))
			return err ?: fail_errno("cannot read a signal");
		if (info.ssi_signo != SIGALRM)
			return 0;
		err = verify_now(daemon);
		if (err)
			note("cannot verify this time: %s", error_text(err));
	}
}

static int parse_option(struct daemon *daemon, struct store_limits *limits, int option)
{
	switch (option) {
	case OPTION_DIR:
		daemon->options.path = optarg;
		return 0;
	case OPTION_SIZE:
		return parse_size(optarg, &limits->size);
	case OPTION_AGE:
		return parse_duration(optarg, &limits->age);
	case OPTION_INTERVAL:
		return parse_duration(optarg, &daemon->interval);
	default:
		session_option(&daemon->options, option);
		return 0;
	}
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "dir", required_argument, NULL, OPTION_DIR },
		{ "max-size", required_argument, NULL, OPTION_SIZE },
		{ "max-age", required_argument, NULL, OPTION_AGE },
		{ "verify-interval", required_argument, NULL, OPTION_INTERVAL },
		SESSION_OPTIONS,
		OPTIONS_END,
	};
	struct store_limits limits = { .size = DEFAULT_SIZE };
	struct daemon daemon = {
		.options = { .path = JOURNAL_DEFAULT_DIR, .limits = &limits, .observer = observe },
		.interval = DEFAULT_INTERVAL,
	};
	int option, signals, err;
	struct tally tally;

	while ((option = next_option(argc, argv, "", options)) != -1) {
		err = parse_option(&daemon, &limits, option);
		if (err)
			return usage_error("%s", error_text(err));
	}
	if (optind < argc)
		return usage_error("unexpected argument '%s'", argv[optind]);

	/* Our buffers are large and mostly untouched, and huge pages would fill them in. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	/* Whoever reads our messages may go away. */
	signal(SIGPIPE, SIG_IGN);
	signals = session_signals(SIGALRM);
	if (signals < 0)
		return report_failure(signals);
	err = recorder_open(&daemon.recorder, &daemon.options);
	if (err)
		return report_failure(err);
	err = serve(&daemon, signals);
	err = recorder_close(daemon.recorder, &tally) ?: err;
	close(signals);
	return err ? report_failure(err) : EXIT_SUCCESS;
}

const struct command daemon_command = {
	.name = "daemon",
	.summary = "keep recording, within a limit on space",
	.help = "usage: textpoke daemon [OPTION...]\n"
		"\n"
		"The flight recorder: keeps the history of each boot in a directory, drops the\n"
		"oldest to stay within its limits, and verifies at intervals.  It stays in the\n"
		"foreground, and ends on SIGTERM.\n"
		"\n"
		"      --dir DIR         where to (default: " JOURNAL_DEFAULT_DIR ")\n"
		"      --max-size SIZE   of the whole directory (default: 256M)\n"
		"      --max-age TIME    drop what is older, such as 30d (default: no limit)\n"
		"      --verify-interval TIME\n"
		"                        between verifications, or 0 for none (default: 10m)\n" SESSION_HELP
		"\n"
		"Examples:\n"
		"  textpoke daemon\n"
		"  textpoke daemon --dir /srv/textpoke --max-size 1G --max-age 90d\n",
	.run = run,
};

// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>

#include "cmd/announce.h"
#include "cmd/cmd.h"
#include "print/text.h"

#ifdef HAVE_SYSTEMD
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-daemon.h>
#include <systemd/sd-journal.h>
#endif

#define MESSAGE_LOST	    "5f0b7a2c9d3e4c1b8a6f2e7d4b9c0a13"
#define MESSAGE_UNEXPLAINED "c84e1d6b3a7f4052b9e8d1f6a2c5b7e9"
#define MESSAGE_ACCEPTED    "3d9a61f0c7b24e58a41f8e0b5c72d6a4"
#define MESSAGE_EVICTED	    "8b27e5c4f1a94d0392c6b7d05e3f1a68"

struct entry {
	const char *id, *event;
	int priority;
	const char *field, *value;
	u64 count;
};

static void announce([[maybe_unused]] const struct entry *entry, const char *message)
{
#ifdef HAVE_SYSTEMD
	int err = sd_journal_send("MESSAGE=%s", message, "MESSAGE_ID=%s", entry->id, "PRIORITY=%d",
				  entry->priority, "SYSLOG_IDENTIFIER=textpoke",
				  "TEXTPOKE_EVENT=%s", entry->event, "TEXTPOKE_%s=%s", entry->field,
				  entry->value, "TEXTPOKE_COUNT=%" PRIu64, entry->count, NULL);

	/* Under systemd our stderr leads to the same place. */
	if (!err && getenv("JOURNAL_STREAM"))
		return;
#endif
	note("%s", message);
}

void announce_ready(void)
{
#ifdef HAVE_SYSTEMD
	sd_notify(0, "READY=1");
#endif
}

void announce_state(const char *path, int trouble)
{
	const char *state = trouble ? "not recording:" : "recording in";
	const char *detail = trouble ? error_text(trouble) : path;

	note("%s %s", state, detail);
#ifdef HAVE_SYSTEMD
	sd_notifyf(0, "STATUS=%s %s", state, detail);
#endif
}

void announce_loss(const struct textpoke_lost *lost)
{
	struct entry entry = {
		MESSAGE_LOST, "lost", LOG_WARNING, "REASON", reason_name(lost->reason), lost->count
	};
	char message[128];

	if (lost->count)
		snprintf(message, sizeof(message), "%" PRIu64 " changes lost (%s)", entry.count,
			 entry.value);
	else
		snprintf(message, sizeof(message), "changes may have been lost (%s)", entry.value);
	announce(&entry, message);
}

void announce_unexplained(const char *first_symbol, u64 count)
{
	char safe[SAFE_MAX], message[SAFE_MAX + 128];
	struct entry entry = { MESSAGE_UNEXPLAINED,	      "unexplained", LOG_ERR, "SYMBOL",
			       safe_name(first_symbol, safe), count };

	snprintf(message, sizeof(message),
		 "%" PRIu64 " unexplained change%s to the kernel's code, the first in %s; "
		 "run 'textpoke verify'",
		 count, count == 1 ? "" : "s", safe);
	announce(&entry, message);
}

void announce_accepted(const struct task *task, u64 count)
{
	char safe[SAFE_MAX], message[SAFE_MAX + 128], pid[16];
	struct entry entry = { MESSAGE_ACCEPTED, "accepted", LOG_NOTICE, "PID", pid, count };

	snprintf(pid, sizeof(pid), "%u", task->pid);
	snprintf(message, sizeof(message), "%s[%s] accepted %" PRIu64 " unexplained change%s",
		 safe_name(task->comm, safe), pid, count, count == 1 ? "" : "s");
	announce(&entry, message);
}

void announce_eviction(const char *what, u64 bytes)
{
	struct entry entry = { MESSAGE_EVICTED, "evicted", LOG_INFO, "WHAT", what, bytes };
	char message[128];

	snprintf(message, sizeof(message),
		 "evicted the oldest %.1f MB of %s, to stay within the limits",
		 (double)bytes / 0x1p20, what);
	announce(&entry, message);
}

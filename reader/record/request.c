// SPDX-License-Identifier: GPL-2.0-only
#include "record/request.h"

enum word {
	WORD_DEVICE,
	WORD_INODE,
	WORD_ASKS,
	WORD_DIGEST,
};

static int send(struct target *target, const char *path, const struct request *request)
{
	struct textpoke_message message;
	struct stat journal;

	if (stat(path, &journal))
		return fail_errno("cannot find %s", path);
	message.words[WORD_DEVICE] = journal.st_dev;
	message.words[WORD_INODE] = journal.st_ino;
	message.words[WORD_ASKS] = request->asks;
	message.words[WORD_DIGEST] = request->digest;
	return target->ops->post(target, &message);
}

/* A verification that nobody asked for will do, unless it is to accept. */
static bool is_answer(const struct event *event, const struct request *request, u64 asked_at)
{
	return event->type == EVENT_VERIFIED && !event->baseline && event->time >= asked_at &&
	       (request->asks != ASKS_TO_ACCEPT || event->task.pid);
}

int request_make(struct target *target, const char *path, const struct request *request,
		 struct replay *replay, verify_wait *wait, void *context)
{
	struct textpoke_clocks now;
	const struct event *event;
	int status = target->ops->clocks(target, &now) ?: send(target, path, request);

	while (status >= 0) {
		status = replay_next(replay, &event);
		if (status > 0 && is_answer(event, request, now.perf))
			return 0;
		/* The request may have been among what was lost. */
		if (status > 0 && event->type == EVENT_RESYNCED)
			status = send(target, path, request);
		else if (!status && !journal_is_growing(replay_journal(replay)))
			status = fail(ESRCH, "the recorder has ended");
		else if (!status)
			status = wait(context);
	}
	return status;
}

bool request_parse(const struct textpoke_message *message, const struct stat *journal,
		   struct request *request)
{
	u64 asks = message->words[WORD_ASKS];

	if (message->words[WORD_DEVICE] != journal->st_dev ||
	    message->words[WORD_INODE] != journal->st_ino ||
	    (asks != ASKS_TO_VERIFY && asks != ASKS_TO_ACCEPT))
		return false;
	request->asks = asks;
	request->digest = message->words[WORD_DIGEST];
	return true;
}

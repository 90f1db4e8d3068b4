/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Only a journal's recorder writes to it, so whoever wants findings noted or
 * accepted there asks.  The request travels through the module, which lets only
 * root in and names the sender, and the answer is the verdict in the journal.
 */
#ifndef RECORD_REQUEST_H
#define RECORD_REQUEST_H

#include <sys/stat.h>

#include "record/verify.h"

enum ask {
	ASKS_NOTHING,
	ASKS_TO_VERIFY,
	ASKS_TO_ACCEPT, /* if the findings still have the digest */
};

struct request {
	enum ask asks;
	u64 digest;
	struct task sender;
};

/*
 * Asks the recorder of the file or directory at @path, and takes @replay, which
 * is of that, up to the answer.  @wait is as for verify().
 */
int request_make(struct target *target, const char *path, const struct request *request,
		 struct replay *replay, verify_wait *wait, void *context);

/* False if @message is no request to the recorder of @journal. */
bool request_parse(const struct textpoke_message *message, const struct stat *journal,
		   struct request *request);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "journal/directory.h"
#include "journal/format.h"
#include "journal/replay.h"

struct replay {
	struct state state;
	struct journal *journal;
	struct source *source;
	struct event event;
	bool peeked;	    /* the event is not applied yet */
	bool past_baseline; /* so another would replace the state */
	char *path;
	struct timeline timeline;
	bool has_timeline;
};

/* Changes up to @until, unless that is 0, are read only as far as the state needs them. */
static void set_needs(struct replay *replay, u64 until)
{
	u8 used = HOLDS_REGIONS | HOLDS_TIMELINE | (replay->state.memory ? HOLDS_POKES : 0) |
		  (replay->state.symbols ? HOLDS_SYMBOLS : 0);

	journal_set_needs(replay->journal,
			  &(struct journal_needs){ used, until ? used : HOLDS_ANY, until });
}

int replay_open(struct replay **result, const char *path, const char *boot, unsigned int what)
{
	struct replay *replay = calloc(1, sizeof(*replay));
	int err;

	if (!replay)
		return fail_memory();
	replay->path = strdup(path);
	err = replay->path ? state_init(&replay->state, what) : fail_memory();
	if (!err)
		err = journal_open(&replay->journal, path, boot);
	if (err) {
		replay_close(replay);
		return err;
	}
	replay->source = journal_source(replay->journal);
	set_needs(replay, 0);
	*result = replay;
	return 0;
}

void replay_close(struct replay *replay)
{
	if (!replay)
		return;
	journal_close(replay->journal);
	timeline_free(&replay->timeline);
	state_free(&replay->state);
	free(replay->path);
	free(replay);
}

struct state *replay_state(struct replay *replay)
{
	return &replay->state;
}

struct journal *replay_journal(struct replay *replay)
{
	return replay->journal;
}

const struct identity *replay_identity(const struct replay *replay)
{
	return &replay->source->identity;
}

int replay_peek(struct replay *replay, const struct event **event)
{
	int status = replay->peeked ? 1 : replay->source->next(replay->source, &replay->event);

	replay->peeked = status > 0;
	*event = &replay->event;
	return status;
}

static int apply(struct replay *replay)
{
	int err = replay->event.baseline && replay->past_baseline ? state_reset(&replay->state) : 0;

	replay->peeked = false;
	replay->past_baseline = !replay->event.baseline;
	return err ?: state_apply(&replay->state, &replay->event);
}

int replay_next(struct replay *replay, const struct event **event)
{
	int status = replay_peek(replay, event);

	return status > 0 ? apply(replay) ?: 1 : status;
}

int replay_observe(struct replay *replay, u64 time, event_sink *sink, void *context)
{
	const struct event *event;
	int status = 0;

	set_needs(replay, time);
	while (!status && (status = replay_peek(replay, &event)) > 0) {
		if (event->time > time && !event->baseline)
			break;
		status = (sink ? sink(event, context) : 0) ?: apply(replay);
	}
	set_needs(replay, 0);
	return MIN(status, 0);
}

int replay_advance(struct replay *replay, u64 time)
{
	return journal_seek(replay->journal, time) ?: replay_observe(replay, time, NULL, NULL);
}

int replay_timeline(struct replay *replay, const struct timeline **timeline)
{
	const char *boot_id = replay_identity(replay)->boot_id;
	int err = 0;

	if (!replay->has_timeline)
		err = timeline_read(&replay->timeline, replay->path,
				    strlen(boot_id) == BOOT_ID_LEN ? boot_id : NULL);
	replay->has_timeline = !err;
	*timeline = &replay->timeline;
	return err;
}

void replay_forget_timeline(struct replay *replay)
{
	timeline_free(&replay->timeline);
	replay->has_timeline = false;
}

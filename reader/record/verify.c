// SPDX-License-Identifier: GPL-2.0-only
#include "record/judge.h"
#include "record/snapshot.h"
#include "record/verify.h"

/*
 * Some kernels refill a freed page before any tap hears of it, so what is new
 * counts only if it is there each time that we look.
 */
#define LOOKS 3

struct verifier {
	struct target *target;
	struct replay *replay;
	const struct state *state;
	verify_wait *wait;
	void *context;
	bool growing;
	u64 gaps; /* how often one has opened or closed so far */
};

static int lay_over(struct memory *copy, const struct event *event)
{
	int err = 0;

	for (size_t i = 0; !err && i < event->pokes.count; i++) {
		const struct poke *poke = &event->pokes.items[i];

		err = memory_write(copy, poke->addr, poke->new, poke->len);
	}
	return err;
}

static int take_event(struct verifier *verifier, const struct snapshot *snapshot,
		      const struct event *event, struct memory *copy)
{
	int err = 0;

	verifier->gaps += event->type == EVENT_LOST || event->type == EVENT_RESYNCED;
	if (event->type == EVENT_POKES && event_changes_seen(event) &&
	    snapshot_needs(snapshot, event->seq))
		err = lay_over(copy, event);
	return err ?: replay_next(verifier->replay, &event);
}

/* Replays to the end of the snapshot's window, and on until any gap has closed. */
static int replay_window(struct verifier *verifier, const struct snapshot *snapshot,
			 struct memory *copy)
{
	const struct state *state = verifier->state;
	const struct event *event;

	for (;;) {
		int status = replay_peek(verifier->replay, &event);
		bool there = status > 0 ? event->seq > snapshot->end : state->seq >= snapshot->end;

		if (status < 0)
			return status;
		if (verifier->growing ? there && !state->in_gap : !status)
			return 0;
		if (status) {
			status = take_event(verifier, snapshot, event, copy);
		} else {
			verifier->growing = journal_is_growing(replay_journal(verifier->replay));
			status = verifier->wait(verifier->context);
		}
		if (status < 0)
			return status;
	}
}

/* Only the pages that were executable both before the copy and after it are compared. */
static int copy_and_compare(struct verifier *verifier, struct verdict *verdict)
{
	struct ranges after = {};
	struct snapshot snapshot;
	int err = snapshot_take(&snapshot, verifier->target, STATE_MEMORY, &after);

	verdict->found = state_take_memory(&snapshot.state);
	err = err ?: replay_window(verifier, &snapshot, verdict->found);
	if (!err && verifier->state->damaged)
		err = fail(EBADMSG,
			   "the journal is damaged, so it cannot tell what the code should be");
	if (!err)
		err = judge(verifier->state, &after, !verifier->growing, snapshot.state.time,
			    verdict);
	snapshot_free(&snapshot);
	ranges_free(&after);
	return err;
}

/* A look that met a gap proves nothing. */
static int look(struct verifier *verifier, struct verdict *verdict)
{
	for (;;) {
		u64 gaps = verifier->gaps;
		int err = copy_and_compare(verifier, verdict);

		if (err || !verifier->growing || gaps == verifier->gaps)
			return err;
		verdict_free(verdict);
		err = verifier->wait(verifier->context);
		if (err)
			return err;
	}
}

static bool was_seen(const struct finding *finding, void *earlier)
{
	return findings_overlap(earlier, finding);
}

static int look_again(struct verifier *verifier, struct verdict *verdict)
{
	struct verdict earlier = {};
	int err;

	SWAP(earlier, *verdict);
	err = look(verifier, verdict);
	findings_filter(&verdict->findings, was_seen, &earlier.findings);
	findings_filter(&verdict->news, was_seen, &earlier.news);
	verdict_free(&earlier);
	return err;
}

int verify(struct target *target, struct replay *replay, verify_wait *wait, void *context,
	   struct verdict *verdict)
{
	struct verifier verifier = {
		.target = target,
		.replay = replay,
		.state = replay_state(replay),
		.wait = wait,
		.context = context,
		.growing = journal_is_growing(replay_journal(replay)),
	};
	struct textpoke_clocks now;
	int err;

	*verdict = (struct verdict){};
	if (strcmp(target->identity.boot_id, replay_identity(replay)->boot_id) != 0)
		return fail(EINVAL, "this journal is of another boot or machine, "
				    "so it cannot be compared with the running kernel");

	/* What is stamped before now was numbered before any window. */
	err = target->ops->clocks(target, &now) ?: replay_advance(replay, now.perf);
	err = err ?: look(&verifier, verdict);
	for (int i = 1; !err && i < LOOKS && verdict->news.count; i++)
		err = look_again(&verifier, verdict);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "record/live.h"
#include "record/recorder.h"
#include "record/request.h"
#include "record/resync.h"
#include "record/scribe.h"
#include "record/verify.h"

/* While changes keep coming we nap between rounds, and each round ends in a write. */
#define NAP_MS 200

/* After trouble we try again at once, and then after delays that double between these. */
#define RETRY_MIN (2 * NSEC_PER_SEC)
#define RETRY_MAX (64 * NSEC_PER_SEC)

/* How often one verification may find the journal behind, or be overtaken, before it is put off. */
#define VERIFY_WAITS 16
#define VERIFY_TRIES 3

struct recorder {
	struct recorder_options options;
	struct target *target;
	struct live *live;
	struct state *state; /* the live source's, which follows memory only for a snapshot */
	struct scribe scribe;
	bool has_recorded; /* so any gap is from within our own run */
	u64 now;	   /* on the monotonic clock, as are the times below */

	int trouble;
	u64 retry_at, retry_delay;

	struct request request;
	u64 verify_at;
	int verify_waits;
	size_t standing; /* findings, after the last verification */
};

static int read_clock(struct recorder *recorder, struct textpoke_clocks *clocks)
{
	int err = recorder->target->ops->clocks(recorder->target, clocks);

	if (!err)
		recorder->now = clocks->monotonic;
	return err;
}

static void put_clocks(struct recorder *recorder, const struct textpoke_clocks *clocks)
{
	scribe_put_own(&recorder->scribe, (struct event){ .type = EVENT_CLOCK, .clocks = *clocks });
}

static void drop_memory(struct recorder *recorder)
{
	memory_close(state_take_memory(recorder->state));
}

/* Mending the journal */

/* A replay of all that was flushed.  If there can be none, the journal must begin again. */
static int replay_own(struct recorder *recorder, unsigned int what, struct replay **replay)
{
	struct scribe *scribe = &recorder->scribe;
	int err = destination_replay(&scribe->destination, what, replay);

	err = err ?: replay_advance(*replay, REPLAY_END);
	if (!err && !destination_is_whole(&scribe->destination, *replay))
		err = fail(ESTALE, "%s was cut short under its recorder", recorder->options.path);
	if (!err || is_shortage(err))
		return err;
	return scribe_start_over(scribe, err);
}

/* The state has just been taken from the kernel.  The journal's own replay says what it lacks. */
static int close_gap(struct recorder *recorder)
{
	struct taps taps = { arch_find(recorder->target->identity.machine),
			     live_taps(recorder->live) };
	struct scribe *scribe = &recorder->scribe;
	struct replay *replay = NULL;
	int err = scribe_flush(scribe, false);

	err = err ?: replay_own(recorder, STATE_MEMORY | STATE_SYMBOLS, &replay);
	if (!err)
		err = resync(replay_state(replay), recorder->state,
			     recorder->has_recorded ? NULL : &taps, scribe_put, scribe);
	if (!err && !recorder->state->in_gap)
		scribe_put_own(scribe, (struct event){ .type = EVENT_RESYNCED });
	/* A finding may have ended in the gap. */
	if (!err && replay_state(replay)->unexplained)
		recorder->request.asks = MAX(recorder->request.asks, ASKS_TO_VERIFY);
	replay_close(replay);
	return err;
}

static int repair(struct recorder *recorder)
{
	int err = live_snapshot(recorder->live, scribe_put, &recorder->scribe);

	if (err)
		return err;
	put_clocks(recorder, &recorder->state->clocks);
	err = close_gap(recorder);
	recorder->has_recorded |= recorder->scribe.phase == RECORDING;
	drop_memory(recorder);
	return err;
}

static int begin(struct recorder *recorder)
{
	struct scribe *scribe = &recorder->scribe;
	int err = live_snapshot(recorder->live, NULL, NULL) ?: scribe_begin(scribe);
	struct textpoke_lost lost = { recorder->state->time, 0, TEXTPOKE_LOST_DISARMED, 0 };

	if (!err && scribe->phase == NEEDS_RESYNC)
		err = close_gap(recorder);
	recorder->has_recorded |= scribe->phase == RECORDING;
	drop_memory(recorder);
	if (!err && recorder->target->ops->is_blind(recorder->target))
		scribe_put_own(scribe, (struct event){ .type = EVENT_LOST, .lost = lost });
	return err;
}

/* Takes the journal as far towards RECORDING as it will go. */
static int mend(struct recorder *recorder, bool even_if_blind)
{
	struct scribe *scribe = &recorder->scribe;
	int err;

	if (scribe->phase == NEEDS_BASELINE)
		return begin(recorder);
	if (scribe->phase == NEEDS_ROOM) {
		err = scribe_mark_gap(scribe);
		if (err)
			return err;
	}
	if (scribe->phase != NEEDS_RESYNC)
		return 0;
	if (!even_if_blind && recorder->target->ops->is_blind(recorder->target))
		return 0;
	return repair(recorder);
}

static void set_trouble(struct recorder *recorder, int err)
{
	const struct recorder_observer *observer = &recorder->options.observer;

	if (error_code(err) != error_code(recorder->trouble) && observer->trouble)
		observer->trouble(err, observer->context);
	recorder->trouble = err;
	recorder->retry_at = recorder->now + recorder->retry_delay;
	if (err)
		recorder->retry_delay = MIN(MAX(2 * recorder->retry_delay, RETRY_MIN), RETRY_MAX);
	else
		recorder->retry_delay = 0;
}

/* Mends and flushes, unless there is trouble and it is too soon to try again. */
static void settle(struct recorder *recorder, bool going_idle, bool last)
{
	struct scribe *scribe = &recorder->scribe;
	int err;

	if (scribe->phase == NEEDS_ROOM && !recorder->trouble)
		set_trouble(recorder, scribe->failure);
	if (recorder->trouble && recorder->now < recorder->retry_at && !last) {
		scribe_flush(scribe, going_idle);
		return;
	}
	if (is_disk_full(recorder->trouble) && !destination_has_room(&scribe->destination)) {
		recorder->retry_at = recorder->now + RETRY_MIN;
		return;
	}
	err = mend(recorder, last) ?: scribe_flush(scribe, going_idle);
	set_trouble(recorder, err);
}

/* Puts in the journal all that has happened up to now. */
static int catch_up(struct recorder *recorder, bool last)
{
	struct textpoke_clocks clocks;
	int err = live_catch_up(recorder->live, scribe_put, &recorder->scribe);

	err = err ?: read_clock(recorder, &clocks);
	if (err)
		return err;
	put_clocks(recorder, &clocks);
	settle(recorder, true, last);
	return recorder->trouble;
}

/* Verifying */

static int wait_for_journal(void *context)
{
	struct recorder *recorder = context;

	if (++recorder->verify_waits > VERIFY_WAITS)
		return fail(EAGAIN, "changes are being lost");
	return catch_up(recorder, false);
}

static int put_verdict_event(const struct event *event, void *context)
{
	struct recorder *recorder = context;
	const struct recorder_observer *observer = &recorder->options.observer;
	/* The kernel may yet free a region that we found. */
	bool is_ours = event->type == EVENT_REGION_ADD || event->type == EVENT_VERIFIED;
	int err = is_ours ? state_apply(recorder->state, event) : 0;

	if (err)
		return err;
	if (observer->event)
		observer->event(event, observer->context);
	return scribe_put(event, &recorder->scribe);
}

/* We follow them too, to notice when one ends, and for a history that has to begin again. */
static int keep_findings(struct recorder *recorder, const finding_vector *findings)
{
	vector_for_each(finding, findings) {
		int err = state_apply(recorder->state, &(struct event){ .type = EVENT_FINDING,
									.finding = *finding });

		if (err)
			return err;
	}
	return 0;
}

static int put_verdict(struct recorder *recorder, const struct verdict *verdict,
		       struct replay *replay, const struct request *request)
{
	const struct state *state = recorder->state;
	struct event model = { .seq = state->seq, .time = state->time, .op = state->op };
	size_t standing = replay_state(replay)->findings.count;
	int err = replay_advance(replay, REPLAY_END);

	if (err)
		return err;
	if (replay_state(replay)->findings.count != standing)
		return fail(EAGAIN, "the code keeps changing where it is unexplained");
	if (recorder->scribe.phase != RECORDING ||
	    recorder->target->ops->is_blind(recorder->target))
		return fail(EAGAIN, "changes are being lost");
	if (request->asks == ASKS_TO_ACCEPT) {
		model.task = request->sender;
		if (request->digest == verdict_digest(verdict))
			model.action = TEXTPOKE_ACCEPTED;
	}
	state_advance(recorder->state, 0, 0, model.op + VERDICT_OPS);
	return keep_findings(recorder, &verdict->findings) ?:
		       verdict_describe(verdict, replay_state(replay), &model, put_verdict_event,
					recorder);
}

static int verify_once(struct recorder *recorder, const struct request *request)
{
	struct verdict verdict = {};
	struct replay *replay = NULL;
	int err = catch_up(recorder, false);

	err = err ?: replay_own(recorder, STATE_MEMORY, &replay);
	err = err ?: verify(recorder->target, replay, wait_for_journal, recorder, &verdict);
	/* A new segment leaves the damage behind.  A single file has no way to. */
	if (error_code(err) == EBADMSG && recorder->options.limits)
		scribe_start_over(&recorder->scribe, err);
	/* That brings our time past the look's, and flushes all that the verdict comes after. */
	err = err ?: catch_up(recorder, false);
	err = err ?: put_verdict(recorder, &verdict, replay, request);
	verdict_free(&verdict);
	replay_close(replay);
	return err;
}

static void verify_now(struct recorder *recorder)
{
	struct request request = recorder->request;
	int err, tries = 0;

	recorder->request.asks = ASKS_NOTHING;
	recorder->verify_waits = 0;
	do
		err = verify_once(recorder, &request);
	while (error_code(err) == EAGAIN && ++tries < VERIFY_TRIES);
	if (err)
		scribe_warn(&recorder->scribe, fail_because(err, "cannot verify this time"));
	recorder->standing = recorder->state->findings.count;
	settle(recorder, true, false);
	/* Counted from the end, so that recording is never starved. */
	recorder->verify_at = recorder->now + recorder->options.verify_interval;
}

static bool is_verification_due(const struct recorder *recorder)
{
	if (recorder->scribe.phase != RECORDING)
		return false;
	return recorder->request.asks || recorder->state->findings.count != recorder->standing ||
	       (recorder->options.verify_interval && recorder->now >= recorder->verify_at);
}

static void hear(const struct textpoke_message *message, const struct task *sender, void *context)
{
	struct recorder *recorder = context;
	struct request request = { .sender = *sender };
	struct stat journal;

	if (!destination_stat(&recorder->scribe.destination, &journal) &&
	    request_parse(message, &journal, &request) && request.asks >= recorder->request.asks)
		recorder->request = request;
}

/* The loop */

/* Returns how many events there were. */
static int run_round(struct recorder *recorder)
{
	int count = live_drain(recorder->live, scribe_put, &recorder->scribe);
	struct textpoke_clocks clocks;
	int err = count < 0 ? count : read_clock(recorder, &clocks);

	if (err) {
		set_trouble(recorder, err);
		return 1;
	}
	settle(recorder, !count, false);
	if (!is_verification_due(recorder))
		return count;
	verify_now(recorder);
	return 1;
}

static int ms_until(const struct recorder *recorder, u64 time)
{
	return (int)MIN(howmany(time - MIN(time, recorder->now), NSEC_PER_MSEC), INT32_MAX);
}

/* How long there is nothing to do, unless a record comes. */
static int idle_ms(const struct recorder *recorder)
{
	if (recorder->trouble)
		return ms_until(recorder, recorder->retry_at);
	if (recorder->scribe.phase != RECORDING)
		return RETRY_MIN / NSEC_PER_MSEC;
	return recorder->options.verify_interval ? ms_until(recorder, recorder->verify_at) : -1;
}

void recorder_run(struct recorder *recorder, int fd)
{
	bool done;

	do {
		if (run_round(recorder))
			done = live_wait(recorder->live, WAKE_IF_FILLING, fd, NAP_MS);
		else
			done = live_wait(recorder->live, WAKE_FOR_ANY, fd, idle_ms(recorder));
	} while (!done);
}

static int release(struct recorder *recorder)
{
	int err = destination_close(&recorder->scribe.destination);

	live_close(recorder->live);
	free(recorder);
	return err;
}

static int start(struct recorder *recorder)
{
	struct live_options live = { recorder->options.buffer_size, recorder->options.stacks, hear,
				     recorder };
	struct textpoke_clocks clocks;
	int err = destination_claim(&recorder->scribe.destination);

	if (err && !is_disk_full(err))
		return err;
	err = read_clock(recorder, &clocks) ?: live_open(&recorder->live, recorder->target, &live);
	if (err)
		return err;
	recorder->state = live_state(recorder->live);
	recorder->scribe.state = recorder->state;
	err = begin(recorder) ?: scribe_flush(&recorder->scribe, true);
	if (err && !(recorder->options.limits && is_disk_full(err)))
		return err;
	set_trouble(recorder, err);
	err = read_clock(recorder, &clocks);
	recorder->verify_at = recorder->now + recorder->options.verify_interval;
	return err;
}

int recorder_open(struct recorder **result, struct target *target,
		  const struct recorder_options *options)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	int err;

	if (!recorder)
		return fail_memory();
	recorder->options = *options;
	recorder->target = target;
	recorder->scribe = (struct scribe){
		.destination = { options->path, options->limits, &target->identity, NULL, NULL },
		.observer = &recorder->options.observer,
	};
	err = start(recorder);
	if (err) {
		release(recorder);
		return err;
	}
	*result = recorder;
	return 0;
}

int recorder_trouble(const struct recorder *recorder)
{
	return recorder->trouble;
}

const struct state *recorder_state(const struct recorder *recorder)
{
	return recorder->state;
}

int recorder_close(struct recorder *recorder, struct tally *tally)
{
	int err, last;

	/* The next start's resync would take in a stray write that nobody has seen yet. */
	recorder->verify_at = 0;
	if (is_verification_due(recorder))
		verify_now(recorder);
	err = catch_up(recorder, true);
	*tally = recorder->scribe.tally;
	last = release(recorder);
	return err ?: last;
}

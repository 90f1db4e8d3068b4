// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "journal/replay.h"
#include "record/live.h"
#include "record/recorder.h"
#include "record/resync.h"
#include "target/device.h"
#include "target/identity.h"

/* While changes keep coming we nap between rounds, and each round ends in a write. */
#define NAP_MS 200

/* With NAP_MS, keeps what a power cut can take from the daemon under a second. */
#define DISK_INTERVAL (500 * NSEC_PER_MSEC)

#define FULL_DISK_RETRY_MS 2000

struct recorder {
	struct recorder_options options;
	struct live *live;
	struct state *state; /* the live source's, which follows memory only for a snapshot */
	struct tally tally;
	int failed;

	struct store *store; /* or else a single file */
	struct writer *file;
	bool begun; /* the journal has a baseline */
	u64 written_seq, synced_at;
	bool unsynced;

	/* What would be lost if the next write failed, or has been since one did. */
	struct textpoke_lost unwritten;
	bool disk_full;
	u64 retried_at;
};

static struct writer *writer_of(struct recorder *recorder)
{
	return recorder->store ? store_writer(recorder->store) : recorder->file;
}

/* The daemon outlives a full disk; a single recording does not. */
static int bear_full_disk(struct recorder *recorder, int err)
{
	int code = error_code(err);

	if (!recorder->store || (code != ENOSPC && code != EDQUOT && code != EFBIG))
		return err;
	recorder->disk_full = true;
	return 0;
}

static int write_event(const struct event *event, void *context)
{
	struct recorder *recorder = context;
	size_t changes = event->mechanism == TEXTPOKE_RESYNC ? 0 : event_changes(event);

	recorder->tally.kept += changes;
	recorder->unwritten.count += changes;
	if (recorder->disk_full)
		return 0;
	if (event->type == EVENT_LOST) {
		recorder->tally.lost += event->lost.count;
		recorder->tally.gaps++;
	}
	recorder->written_seq = event->seq;
	recorder->unsynced = true;
	if (recorder->options.observer)
		recorder->options.observer(event, recorder->options.context);
	return bear_full_disk(recorder, writer_put(writer_of(recorder), event));
}

/* An event of our own, which falls at the stream's present point. */
static int write_own(struct recorder *recorder, struct event event)
{
	event.seq = recorder->state->seq;
	event.time = recorder->state->time;
	return state_apply(recorder->state, &event) ?: write_event(&event, recorder);
}

static int write_loss(struct recorder *recorder, u32 reason, u64 since, u64 count)
{
	return write_own(recorder,
			 (struct event){ .type = EVENT_LOST, .lost = { since, count, reason, 0 } });
}

static int write_clocks(struct recorder *recorder, const struct textpoke_clocks *clocks)
{
	return write_own(recorder, (struct event){ .type = EVENT_CLOCK, .clocks = *clocks });
}

static int flush(struct recorder *recorder, bool going_idle)
{
	u64 now = recorder->state->time;
	bool to_disk = recorder->store && recorder->unsynced &&
		       (going_idle || now - recorder->synced_at >= DISK_INTERVAL);
	int err = 0;

	/* Whoever waits for the journal to catch up needs each number, event or not. */
	if (recorder->written_seq < recorder->state->seq)
		err = write_own(recorder, (struct event){ .type = EVENT_MARK });
	if (!err && !recorder->disk_full)
		err = bear_full_disk(recorder, writer_flush(writer_of(recorder), to_disk));
	if (err || recorder->disk_full)
		return err;

	recorder->unwritten = (struct textpoke_lost){ .since = now };
	if (to_disk) {
		recorder->synced_at = now;
		recorder->unsynced = false;
	}
	err = recorder->store ? store_maintain(recorder->store) : 0;

	/* The history was damaged or removed under us, so a baseline cannot come from it. */
	if (error_code(err) == ESTALE)
		recorder->begun = false;
	return error_code(err) == ESTALE ? 0 : bear_full_disk(recorder, err);
}

static void drop_memory(struct recorder *recorder)
{
	memory_close(recorder->state->memory);
	recorder->state->memory = NULL;
	malloc_trim(0);
}

static int replay_own(struct recorder *recorder, struct replay **replay)
{
	const struct identity *identity = &live_source(recorder->live)->identity;
	char path[32];

	if (recorder->store)
		return replay_open(replay, recorder->options.path, identity->boot_id, STATE_MEMORY);
	/* The file may have been moved, and its name be another journal's. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", writer_fd(recorder->file));
	return replay_open(replay, path, NULL, STATE_MEMORY);
}

/* The state has just been taken from the kernel.  The journal's own replay says what it lacks. */
static int close_gap(struct recorder *recorder)
{
	struct replay *replay = NULL;
	int err = flush(recorder, false);

	if (err || recorder->disk_full)
		return err;
	err = replay_own(recorder, &replay) ?: replay_advance(replay, REPLAY_END);
	err = err ?: resync(replay_state(replay), recorder->state, write_event, recorder);
	replay_close(replay);
	if (err || recorder->state->in_gap)
		return err;
	return write_own(recorder, (struct event){ .type = EVENT_RESYNCED });
}

/* While the hooks are disarmed that is futile, and they report another loss when it ends. */
static int repair(struct recorder *recorder, bool even_if_blind)
{
	int err;

	if (!recorder->state->in_gap || recorder->disk_full)
		return 0;
	err = even_if_blind ? 0 : device_is_blind(recorder_device(recorder));
	if (err)
		return MIN(err, 0);
	err = live_snapshot(recorder->live, write_event, recorder);
	err = err ?: write_clocks(recorder, &recorder->state->clocks);
	err = err ?: close_gap(recorder);
	drop_memory(recorder);
	return err;
}

/* The journal takes its name when it has its baseline, so that nobody reads part of one. */
static int begin_file(struct recorder *recorder)
{
	const char *path = recorder->options.path;
	char draft[PATH_MAX];
	int err;

	snprintf(draft, sizeof(draft), "%s.%d", path, getpid());
	err = writer_open(&recorder->file, draft, &live_source(recorder->live)->identity);
	if (err)
		return err;
	err = state_describe(recorder->state, writer_sink, recorder->file);
	err = err ?: writer_flush(recorder->file, false) ?: writer_rename(recorder->file, path);
	if (err)
		unlink(draft);
	return err;
}

/* If this boot has a history, it goes on from where it ended, with a gap up to now. */
static int begin_segment(struct recorder *recorder)
{
	const struct identity *identity = &live_source(recorder->live)->identity;
	bool lossy = recorder->state->in_gap;
	struct timeline timeline = { 0 };
	int err = store_begin(recorder->store, recorder->state);

	if (err <= 0)
		return err;
	err = timeline_read(&timeline, recorder->options.path, identity->boot_id);
	err = err ?: write_clocks(recorder, &recorder->state->clocks);
	err = err ?: write_loss(recorder, LOST_NOT_RUNNING, timeline.last, 0);
	timeline_free(&timeline);
	recorder->state->in_gap = lossy;
	return err ?: close_gap(recorder);
}

static int begin(struct recorder *recorder)
{
	int blind, err = live_snapshot(recorder->live, NULL, NULL);

	err = err ?: recorder->store ? begin_segment(recorder) : begin_file(recorder);
	recorder->begun = !err;
	recorder->written_seq = recorder->state->seq;
	recorder->unwritten = (struct textpoke_lost){ .since = recorder->state->time };
	recorder->unsynced = true;
	drop_memory(recorder);
	if (err)
		return bear_full_disk(recorder, err);

	blind = device_is_blind(recorder_device(recorder));
	if (blind > 0)
		err = write_loss(recorder, TEXTPOKE_LOST_DISARMED, recorder->state->time, 0);
	return err ?: MIN(blind, 0) ?: flush(recorder, true);
}

static int retry_disk(struct recorder *recorder)
{
	struct textpoke_clocks now;
	int err = device_clocks(recorder_device(recorder), &now);

	if (err || now.perf - recorder->retried_at < FULL_DISK_RETRY_MS * NSEC_PER_MSEC)
		return err;
	recorder->retried_at = now.perf;
	recorder->disk_full = false;
	if (!recorder->begun)
		return begin(recorder);
	err = write_loss(recorder, LOST_DISK_FULL, recorder->unwritten.since,
			 recorder->unwritten.count);
	return err ?: flush(recorder, true);
}

static int release(struct recorder *recorder, int err)
{
	int last = recorder->file ? writer_close(recorder->file) : 0;

	if (recorder->store)
		last = bear_full_disk(recorder, store_close(recorder->store));
	live_close(recorder->live);
	free(recorder);
	return err ?: last;
}

int recorder_open(struct recorder **result, const struct recorder_options *options)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	struct identity identity;
	int err = 0;

	if (!recorder)
		return fail_memory();
	recorder->options = *options;
	if (options->limits)
		err = identity_of_kernel(&identity) ?:
			      store_open(&recorder->store, options->path, &identity,
					 options->limits);
	err = err ?: live_open(&recorder->live, options->buffer_size, options->stacks);
	if (!err) {
		recorder->state = live_state(recorder->live);
		err = begin(recorder);
	}
	if (err)
		return release(recorder, err);
	*result = recorder;
	return 0;
}

int recorder_device(const struct recorder *recorder)
{
	return live_device(recorder->live);
}

const struct state *recorder_state(const struct recorder *recorder)
{
	return recorder->state;
}

/* Returns how many events there were. */
static int run_round(struct recorder *recorder)
{
	int count = live_drain(recorder->live, write_event, recorder), err = MIN(count, 0);

	if (!err && recorder->disk_full)
		err = retry_disk(recorder);
	else if (!err && !recorder->begun)
		err = begin(recorder);
	err = err ?: repair(recorder, false);
	return err ?: flush(recorder, !count) ?: count;
}

int recorder_run(struct recorder *recorder, int fd)
{
	int result;

	do {
		int nap_ms;

		result = run_round(recorder);
		nap_ms = result || recorder->state->in_gap || !recorder->begun ? NAP_MS : 0;
		if (recorder->disk_full)
			nap_ms = FULL_DISK_RETRY_MS;
		if (result >= 0)
			result = live_wait(recorder->live, fd, nap_ms);
	} while (!result);
	recorder->failed = MIN(result, 0);
	return recorder->failed;
}

static int sync_journal(struct recorder *recorder, bool last)
{
	int err = live_catch_up(recorder->live, write_event, recorder);
	struct textpoke_clocks now;

	if (!err && recorder->disk_full) {
		recorder->retried_at = 0;
		err = retry_disk(recorder);
	}
	err = err ?: repair(recorder, last);
	err = err ?: device_clocks(recorder_device(recorder), &now);
	err = err ?: write_clocks(recorder, &now);
	return err ?: flush(recorder, true);
}

int recorder_sync(struct recorder *recorder)
{
	int err = sync_journal(recorder, false);

	return err ?: recorder->disk_full ? fail(ENOSPC, "the disk is full") : 0;
}

int recorder_note_verdict(struct recorder *recorder, u64 unexplained)
{
	struct event event = { .type = EVENT_VERIFIED, .verified = { unexplained } };

	return write_own(recorder, event) ?: flush(recorder, true);
}

int recorder_close(struct recorder *recorder, struct tally *tally)
{
	int err = recorder->failed ?: sync_journal(recorder, true);

	*tally = recorder->tally;
	return release(recorder, err);
}

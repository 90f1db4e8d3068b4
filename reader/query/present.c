// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <unistd.h>

#include "journal/format.h"
#include "journal/io.h"
#include "model/state.h"
#include "query/present.h"
#include "target/device.h"
#include "target/identity.h"

#define NAP_MS 10

/* The end of a journal that may be growing. */
struct tail {
	struct journal *journal;
	struct state state;
};

bool is_running_boot(const struct identity *identity)
{
	char boot_id[sizeof(identity->boot_id)] = "";

	return !read_boot_id(boot_id, sizeof(boot_id)) && !strcmp(boot_id, identity->boot_id);
}

static int tail_open(struct tail *tail, struct journal *journal)
{
	static const struct journal_needs needs = { HOLDS_TIMELINE, HOLDS_TIMELINE, UINT64_MAX };

	*tail = (struct tail){ .journal = journal };
	journal_set_needs(journal, &needs);
	return journal_seek(journal, UINT64_MAX) ?: state_init(&tail->state, 0);
}

static int tail_read(struct tail *tail)
{
	struct source *source = journal_source(tail->journal);
	struct event event;
	int status;

	while ((status = source->next(source, &event)) > 0) {
		status = state_apply(&tail->state, &event);
		if (status)
			break;
	}
	return status;
}

static bool is_in_gap_at(const struct state *state, u64 time)
{
	return state->in_gap && state->gap.since < time;
}

static void conclude(struct present *present, const struct state *state, u64 now, int why)
{
	present->now = MAX(now, why ? state->time : 0);
	present->why = why;
	present->known = present->now;
	if (why)
		present->known = state->in_gap ? MIN(state->gap.since, state->time) : state->time;
	present->lag = present->now - present->known;
}

static int fail_stopped(void)
{
	return fail(ESRCH, "its recorder is not running");
}

static int explain_lag(const struct present *present, const struct state *state,
		       const struct kernel_point *point)
{
	if (!present->recording)
		return fail_stopped();
	if (present->records_behind)
		return fail(ETIMEDOUT, "its recorder has fallen behind the kernel, and is frozen "
				       "or cannot write; 'textpoke status' says more");
	if (point->blind)
		return fail(EAGAIN, "the module cannot see changes at present; "
				    "'textpoke status' says why and what to do");
	return fail(EAGAIN, "it ends in a gap (%s), which its recorder has yet to close",
		    reason_name(state->gap.reason));
}

int present_await(struct journal *journal, const struct kernel_point *point,
		  unsigned int patience_ms, struct present *present)
{
	unsigned int waited_ms = 0;
	struct tail tail;
	const struct state *state = &tail.state;
	int err = tail_open(&tail, journal), why = 0;

	*present = (struct present){ .running = true, .records_behind = UINT64_MAX };
	while (!err) {
		u64 before = present->records_behind;

		/* In this order, since a recorder writes before it lets go. */
		present->recording = journal_is_growing(journal);
		err = tail_read(&tail);
		present->records_behind = point->seq - MIN(point->seq, state->seq);
		if (!present->records_behind && !point->blind && !is_in_gap_at(state, point->time))
			break;
		waited_ms = present->records_behind < before ? 0 : waited_ms + NAP_MS;
		if (!present->recording || waited_ms >= patience_ms ||
		    (point->blind && !present->records_behind)) {
			why = explain_lag(present, state, point);
			break;
		}
		usleep(NAP_MS * 1000);
	}
	conclude(present, state, point->time, why);
	state_free(&tail.state);
	return err;
}

/* Any revision will do, as beside a module from before an upgrade. */
static int ask_module(struct kernel_point *point)
{
	int err, device = open(DEVICE_PATH, O_RDWR | O_CLOEXEC);
	struct textpoke_barrier barrier;
	struct textpoke_clocks clocks;
	struct textpoke_info info;

	if (device < 0)
		return fail_errno("cannot open %s", DEVICE_PATH);
	err = device_info(device, &info);
	if (!err && info.abi != TEXTPOKE_ABI)
		err = fail(EPROTO, "it is from another release");
	if (!err)
		err = device_clocks(device, &clocks) ?: device_barrier(device, &barrier);
	close(device);
	if (!err)
		*point = (struct kernel_point){ clocks.perf, barrier.started,
						info.flags & TEXTPOKE_INFO_BLIND };
	return err;
}

/* The wall clock then has to tell what time it is. */
static int give_up(struct journal *journal, int why, struct present *present)
{
	u64 wall = clock_now(CLOCK_REALTIME);
	struct tail tail;
	const struct textpoke_clocks *clocks = &tail.state.clocks;
	int err = tail_open(&tail, journal) ?: tail_read(&tail);

	conclude(present, &tail.state, clocks->perf + (wall - MIN(wall, clocks->realtime)), why);
	state_free(&tail.state);
	return err;
}

/* Returns why the module cannot say how far the journal should have come, or 0 with @point. */
static int find_point(const struct present *present, struct kernel_point *point)
{
	int err;

	if (!present->running)
		return fail(EXDEV, "it is of another boot or machine");
	if (!present->recording)
		return fail_stopped();
	err = ask_module(point);
	if (err)
		return fail_because(err,
				    "the module cannot be asked how far behind its recorder is");
	return 0;
}

int present_find(const char *path, const char *boot, unsigned int patience_ms,
		 struct present *present)
{
	struct kernel_point point;
	struct journal *journal;
	int why, err = journal_open(&journal, path, boot);

	if (err)
		return err;
	*present = (struct present){
		.running = is_running_boot(&journal_source(journal)->identity),
		.recording = journal_is_growing(journal),
	};
	why = find_point(present, &point);
	if (why)
		err = give_up(journal, why, present);
	else
		err = present_await(journal, &point, patience_ms, present);
	journal_close(journal);
	return err;
}

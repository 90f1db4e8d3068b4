// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal/baseline.h"
#include "journal/decoder.h"
#include "journal/thin.h"
#include "model/classic.h"

#define EVENT_COST 32 /* bytes beside its code, with a task's entry */

/* Dates are printed to the millisecond. */
#define CLOCK_STEP NSEC_PER_MSEC

struct thinner {
	const struct thin_job *job;
	char source[PATH_MAX];
	struct identity identity;
	struct writer *writer;
	struct state kept; /* the regions that the copy leads to */
	u64 allowance;
	bool dropping;

	/* A flood brings clocks with it, which matter only to what is kept after them. */
	struct event clock;
	bool clock_is_held;
};

static int decode_block(struct segment *segment, const struct block_header *header, u64 stext,
			u8 wanted, struct decoder *decoder)
{
	const u8 *payload;
	size_t size;

	return segment_payload(segment, &payload, &size) ?:
		       decoder_start(decoder, header, payload, size, stext, wanted);
}

/* Passes on what is wanted of one file's @baseline and of its @changes.  Any damage is an error. */
static int read_file(struct thinner *thinner, const char *path, u8 baseline, u8 changes,
		     event_sink *sink, void *context)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));
	struct segment *segment = NULL;
	struct block_header header;
	struct event event;
	bool skipped;
	int status = decoder ? segment_open(&segment, path, &thinner->identity) : fail_memory();

	while (!status && (status = segment_next(segment, &header, &skipped)) > 0) {
		u8 wanted = header.contents & (header.flags & BLOCK_BASELINE ? baseline : changes);

		status = skipped ? fail(EBADMSG, "%s has a damaged block", path) : 0;
		if (!status && wanted)
			status = decode_block(segment, &header, thinner->identity.stext, wanted,
					      decoder);
		while (!status && (status = decoder_next(decoder, &event)) > 0)
			status = sink(&event, context);
	}
	segment_close(segment);
	free(decoder);
	return status;
}

static int apply(const struct event *event, void *state)
{
	return state_apply(state, event);
}

static int learn_regions(struct thinner *thinner, const char *path)
{
	const u8 wanted = HOLDS_REGIONS | HOLDS_TIMELINE;

	return read_file(thinner, path, wanted, wanted, apply, &thinner->kept);
}

static int put(struct thinner *thinner, const struct event *event)
{
	return state_apply(&thinner->kept, event) ?: writer_put(thinner->writer, event);
}

static int keep(struct thinner *thinner, const struct event *event)
{
	int err = thinner->clock_is_held ? put(thinner, &thinner->clock) : 0;

	thinner->clock_is_held = false;
	return err ?: put(thinner, event);
}

static int start_dropping(struct thinner *thinner, const struct stamp *stamp)
{
	struct event mark = stamped(EVENT_THINNED, stamp);

	mark.thinned = thinner->dropping = true;
	return keep(thinner, &mark);
}

static int sift_clock(struct thinner *thinner, const struct event *event)
{
	const struct textpoke_clocks *old = &thinner->kept.clocks, *new = &event->clocks;
	u64 step = (new->realtime - new->perf) - (old->realtime - old->perf);

	thinner->clock = *event;
	thinner->clock_is_held = thinner->dropping && MIN(step, -step) < CLOCK_STEP;
	return thinner->clock_is_held ? 0 : put(thinner, event);
}

static u64 cost_of(const struct event *event)
{
	u64 cost = EVENT_COST + event->nr_frames * sizeof(u64);

	for (size_t i = 0; event->type == EVENT_POKES && i < event->pokes.count; i++)
		cost += (u64)event->pokes.items[i].len * (event->pokes.items[i].old ? 2 : 1);
	return cost;
}

static int sift(const struct event *event, void *context)
{
	struct thinner *thinner = context;
	const struct regions *regions = thinner->kept.regions;

	if (event->type == EVENT_CLOCK)
		return sift_clock(thinner, event);
	if (event->type == EVENT_MARK || (event->type == EVENT_THINNED && thinner->dropping))
		return 0;
	/* A region that was kept must not outlive its code. */
	if (!is_classic_change(regions, event) ||
	    (event->type == EVENT_REGION_DEL && regions_get(regions, &event->region)))
		return keep(thinner, event);
	if (thinner->dropping)
		return 0;
	if (cost_of(event) > thinner->allowance)
		return start_dropping(thinner,
				      &(struct stamp){ event->seq, event->time, event->op });
	thinner->allowance -= cost_of(event);
	return keep(thinner, event);
}

static int copy_baseline(struct thinner *thinner)
{
	const struct thin_job *job = thinner->job;
	struct writer *writer = NULL;
	struct state state;
	int status = state_init(&state, STATE_MEMORY | STATE_SYMBOLS);

	if (status)
		return status;
	status = read_file(thinner, thinner->source, HOLDS_ANY, 0, apply, &state) ?:
			 writer_open(&writer, job->draft, &thinner->identity);
	if (status)
		goto out;
	writer_set_thinned(writer, true);
	status = baseline_write(writer, &state, job->allowance);
	thinner->dropping = status > 0;
	if (status >= 0)
		status = writer_flush(writer, false) ?: learn_regions(thinner, job->draft);
	writer_abandon(writer);
out:
	state_free(&state);
	return status;
}

/* Block by block, so that a reader who knows a part of it can tell where that ends. */
static int copy_file(const char *from, const char *to, u64 size)
{
	int in = open(from, O_RDONLY | O_CLOEXEC);
	int out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t part = in < 0 || out < 0 ? -1 : 1;
	int err = 0;

	for (; part > 0 && size; size -= MAX(part, 0))
		part = sendfile(out, in, NULL, size);
	if (part <= 0)
		err = fail_because(part ? -errno : -ENODATA, "cannot copy %s", from);
	if (in >= 0)
		close(in);
	if (out >= 0)
		close(out);
	return err;
}

static int start_continuation(struct thinner *thinner)
{
	const struct thin_job *job = thinner->job;
	struct writer *writer;
	char path[PATH_MAX];
	int err = 0;

	for (const struct ledger_entry *entry = job->head; !err && entry < job->source; entry++)
		err = learn_regions(thinner, directory_path(job->dir, &entry->name, path));
	if (err)
		return err;
	thinner->dropping = true;
	if (job->absorb)
		return copy_file(path, job->draft, job->source[-1].extent.size);
	err = writer_open(&writer, job->draft, &thinner->identity);
	if (!err)
		writer_abandon(writer);
	return err;
}

static int copy_changes(struct thinner *thinner)
{
	const struct thin_job *job = thinner->job;
	const struct extent *source = &job->source->extent;
	struct event end = stamped(EVENT_MARK, &source->reach);
	struct extent draft;
	int err = segment_measure(job->draft, &draft) ?:
			  writer_resume(&thinner->writer, job->draft, &draft, thinner->kept.in_gap);

	if (err)
		return err;
	writer_set_thinned(thinner->writer, true);
	/* The first block of a continuation says where it starts. */
	if (job->head != job->source && !job->absorb)
		err = start_dropping(thinner, &source->start) ?:
								writer_flush(thinner->writer, false);
	if (!err)
		err = read_file(thinner, thinner->source, 0, HOLDS_ANY, sift, thinner);
	if (!err)
		err = writer_put(thinner->writer, &end) ?: writer_flush(thinner->writer, true);
	if (!err && job->finish)
		return writer_close(thinner->writer);
	writer_abandon(thinner->writer);
	return err;
}

int thin_segment(const struct thin_job *job)
{
	const struct timespec times[] = { job->source->written, job->source->written };
	struct thinner thinner = { .job = job, .allowance = job->allowance };
	int err = state_init(&thinner.kept, 0);

	if (err)
		return err;
	directory_path(job->dir, &job->source->name, thinner.source);
	err = job->head == job->source ? copy_baseline(&thinner) : start_continuation(&thinner);
	if (!err)
		err = copy_changes(&thinner);
	/* The limit on age goes by when a segment was last written. */
	if (!err && utimensat(AT_FDCWD, job->draft, times, 0))
		err = fail_errno("cannot date %s", job->draft);
	state_free(&thinner.kept);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "journal/chain.h"
#include "journal/decoder.h"
#include "journal/journal.h"
#include "model/text.h"

#define NAP_MS	    10
#define PATIENCE_MS 60000

struct journal {
	struct source source;
	struct chain chain;
	struct journal_needs needs;

	struct block_header block; /* the last that was found */
	struct stamp reach;	   /* of the last that was read, or passed over unharmed */
	bool started;		   /* there was such a block */
	bool in_baseline;	   /* it was of a baseline, or there was none */
	bool writer_gone;	   /* seen before the last look at the segment's end */
	bool new_segment;	   /* and none of its blocks was found yet */
	bool old_baseline;	   /* this segment's only repeats what is known */
	bool inexact;		   /* since the last baseline, by thinning or damage */
	bool overlapping;	   /* this segment's blocks repeat what is known, so far */
	bool orphan;		   /* this segment continues one that was not read */
	bool damaged;		   /* since that block */
	bool mark_due;		   /* after the decoder's events */

	/* Events of our own, which come before the decoder's. */
	struct event notices[3];
	unsigned int nr_notices, next_notice;

	size_t nr_damaged;
	char damage[PATH_MAX + 128], cut[PATH_MAX + 192], warning[2 * PATH_MAX + 512];
	struct decoder decoder;
};

static void update_warning(struct journal *journal)
{
	size_t places = journal->nr_damaged + journal->chain.unreadable;
	char more[64] = "";

	if (places && !*journal->damage)
		snprintf(journal->damage, sizeof(journal->damage),
			 "a segment in %s is damaged, and what it held is lost",
			 journal->chain.dir);
	if (places > 1)
		snprintf(more, sizeof(more), " (%zu damaged places in all)", places);
	snprintf(journal->warning, sizeof(journal->warning), "%s%s%s%s", journal->damage, more,
		 *journal->damage && *journal->cut ? "; " : "", journal->cut);
}

static void note_damage(struct journal *journal)
{
	const struct segment *segment = journal->chain.segment;
	char what[64] = "a part of the baseline";

	if (!(journal->block.flags & BLOCK_BASELINE))
		snprintf(what, sizeof(what), "a stretch after %s s",
			 as_seconds(journal->reach.time));
	if (!journal->damaged && !journal->nr_damaged++)
		snprintf(journal->damage, sizeof(journal->damage),
			 "%s has a damaged block before byte %" PRIu64 ", so %s is lost",
			 segment_path(segment), segment_offset(segment), what);
	journal->damaged = true;
	update_warning(journal);
}

static void note_end(struct journal *journal)
{
	const struct segment *segment = journal->chain.segment;

	*journal->cut = '\0';
	if (journal->writer_gone && !(journal->block.flags & BLOCK_LAST))
		snprintf(journal->cut, sizeof(journal->cut),
			 "%s was cut short; it ends at %s s (byte %" PRIu64 ")%s",
			 segment_path(segment), as_seconds(journal->reach.time),
			 segment_offset(segment),
			 journal->in_baseline ? ", and its baseline may be incomplete" : "");
	update_warning(journal);
}

static void notify(struct journal *journal, struct event event)
{
	journal->notices[journal->nr_notices++] = event;
}

/* Damage is a gap up to @resume, which stays open only if the journal is in a gap there anyway. */
static void report_damage(struct journal *journal, const struct stamp *resume, bool baseline)
{
	struct event event = stamped(EVENT_LOST, resume);

	event.baseline = baseline;
	event.lost.since = journal->started ? MIN(journal->reach.time, resume->time) : resume->time;
	event.lost.reason = LOST_DAMAGED;
	notify(journal, event);
	event.type = EVENT_RESYNCED;
	if (!(journal->block.flags & BLOCK_IN_GAP))
		notify(journal, event);
	journal->damaged = false;
}

/* Returns 0 if the history has no further block at present. */
static int find_block(struct journal *journal, bool *skipped)
{
	struct chain *chain = &journal->chain;
	struct block_header header;
	int found;

	while (!(found = segment_next(chain->segment, &header, skipped))) {
		/* Its last blocks may land between a look at its end and one at its lock. */
		if (!journal->writer_gone) {
			if (segment_has_writer(chain->segment))
				return 0;
			journal->writer_gone = true;
			continue;
		}
		found = chain_next(chain);
		if (found <= 0)
			return found;
		journal->writer_gone = false;
		journal->new_segment = true;
	}
	if (found > 0) {
		journal->block = header;
		journal->writer_gone = false; /* a daemon that restarts goes on with the file */
	}
	return found;
}

static void note_missing(struct journal *journal)
{
	if (!journal->damaged && !journal->chain.unreadable && !journal->nr_damaged++)
		snprintf(journal->damage, sizeof(journal->damage),
			 "the history from %s s up to %s is missing",
			 as_seconds(journal->reach.time), segment_path(journal->chain.segment));
	journal->damaged = true;
	update_warning(journal);
}

/*
 * A thinned segment may have no baseline.  Its first block then says where it
 * starts, which is before our reach if it has absorbed the one that we read.
 */
static int enter_continuation(struct journal *journal)
{
	const struct stamp *start = &journal->block.reach;

	if (!journal->chain.dir)
		return fail(EINVAL, "%s only continues the segment before it; name their directory",
			    segment_path(journal->chain.segment));
	journal->orphan = !journal->started || stamp_is_before(&journal->reach, start);
	journal->overlapping = !journal->orphan && stamp_is_before(start, &journal->reach);
	if (journal->orphan && journal->started)
		note_missing(journal);
	return 0;
}

/*
 * A segment's baseline came from replay, so it is stamped just as the history
 * before it ends.  It tells nothing new, unless one of the two is inexact.
 */
static int enter_segment(struct journal *journal)
{
	const struct block_header *block = &journal->block;
	bool baseline = block->flags & BLOCK_BASELINE, thinned = block->flags & BLOCK_THINNED;
	bool follows = !stamp_is_before(&journal->reach, &block->reach);

	journal->new_segment = journal->overlapping = journal->orphan = false;
	journal->old_baseline =
		journal->started && follows && !thinned && !journal->inexact && !journal->damaged;
	if (!baseline)
		return thinned ? enter_continuation(journal) : 0;
	if (!journal->started || journal->old_baseline)
		return 0;
	if (follows)
		notify(journal, stamped(EVENT_MARK, &journal->reach));
	else
		note_missing(journal);
	return 0;
}

/* The block that ends an overlap is known too, but that filters are missing after it is not. */
static bool passes_over(struct journal *journal)
{
	struct event thinned = stamped(EVENT_THINNED, &journal->reach);

	if (!journal->overlapping)
		return journal->orphan;
	journal->overlapping = stamp_is_before(&journal->block.reach, &journal->reach);
	thinned.thinned = journal->inexact = true;
	if (!journal->overlapping)
		notify(journal, thinned);
	return true;
}

static u8 wanted_contents(const struct journal *journal)
{
	if (journal->block.flags & BLOCK_BASELINE)
		return journal->old_baseline ? 0 : journal->needs.baseline;
	return journal->block.reach.time <= journal->needs.until ? journal->needs.changes :
								   HOLDS_ANY;
}

static int start_decoding(struct journal *journal, u8 wanted)
{
	const u8 *payload;
	size_t size;

	return segment_payload(journal->chain.segment, &payload, &size) ?:
		       decoder_start(&journal->decoder, &journal->block, payload, size,
				     journal->chain.identity.stext, wanted);
}

static int take_block(struct journal *journal)
{
	const struct block_header *block = &journal->block;
	const struct stamp *first = &block->reach;
	bool baseline = block->flags & BLOCK_BASELINE;
	u8 wanted = wanted_contents(journal);
	int err = 0;

	if (block->contents & wanted || (block->contents && journal->damaged && !baseline)) {
		err = start_decoding(journal, wanted);
		first = &journal->decoder.stamp;
	} else if (!baseline) {
		err = segment_check(journal->chain.segment);
	}
	if (err)
		return err;
	if (baseline && !journal->old_baseline)
		journal->inexact = false;
	journal->inexact |= block->flags & BLOCK_THINNED || (journal->damaged && !baseline);
	if (journal->damaged)
		report_damage(journal, first, baseline && journal->in_baseline);
	journal->mark_due = !baseline && block->contents & ~wanted;
	journal->in_baseline = baseline;
	journal->started = true;
	stamp_raise(&journal->reach, &block->reach);
	return 0;
}

/* Returns 0 at the end, and otherwise leaves something, or nothing, to be delivered. */
static int load_block(struct journal *journal)
{
	bool skipped = false;
	int status = find_block(journal, &skipped);

	journal->nr_notices = journal->next_notice = 0;
	if (!status && journal->damaged) {
		report_damage(journal, &journal->block.reach,
			      journal->in_baseline && journal->block.flags & BLOCK_BASELINE);
		stamp_raise(&journal->reach, &journal->block.reach);
		return 1;
	}
	if (!status)
		note_end(journal);
	if (status <= 0)
		return status;
	status = journal->new_segment ? enter_segment(journal) : 0;
	if (status)
		return status;
	if (passes_over(journal))
		return 1;
	/* Damage within a baseline that is not needed costs nothing. */
	if (skipped && !(journal->old_baseline && journal->block.flags & BLOCK_BASELINE))
		note_damage(journal);
	status = take_block(journal);
	if (error_code(status) != EBADMSG)
		return status ?: 1;
	note_damage(journal);
	return 1;
}

/* What a block held before it turned out to be malformed has been delivered, and stands. */
static void abandon_block(struct journal *journal)
{
	journal->reach = journal->decoder.stamp;
	journal->mark_due = false;
	note_damage(journal);
}

static int next_event(struct source *source, struct event *event)
{
	struct journal *journal = container_of(source, struct journal, source);
	int status;

	do {
		if (journal->next_notice < journal->nr_notices) {
			*event = journal->notices[journal->next_notice++];
			return 1;
		}
		status = decoder_next(&journal->decoder, event);
		if (status > 0)
			return 1;
		if (status < 0)
			abandon_block(journal);
		else if (journal->decoder.met_unknown && !journal->decoder.baseline)
			journal->mark_due = true;
		journal->decoder.met_unknown = false;
		if (journal->mark_due) {
			journal->mark_due = false;
			*event = stamped(EVENT_MARK, &journal->reach);
			return 1;
		}
	} while ((status = load_block(journal)) > 0);
	return status;
}

int journal_open(struct journal **result, const char *path, const char *boot)
{
	struct journal *journal = calloc(1, sizeof(*journal));
	int err;

	if (!journal)
		return fail_memory();
	err = chain_open(&journal->chain, path, boot);
	if (err) {
		journal_close(journal);
		return err;
	}
	journal->source = (struct source){ journal->chain.identity, next_event };
	journal->needs = (struct journal_needs){ HOLDS_ANY, HOLDS_ANY, 0 };
	journal->in_baseline = journal->new_segment = true;
	update_warning(journal);
	*result = journal;
	return 0;
}

void journal_close(struct journal *journal)
{
	if (!journal)
		return;
	chain_close(&journal->chain);
	free(journal);
}

struct source *journal_source(struct journal *journal)
{
	return &journal->source;
}

int journal_seek(struct journal *journal, u64 time)
{
	return journal->block.magic ? 0 : chain_seek(&journal->chain, time);
}

void journal_set_needs(struct journal *journal, const struct journal_needs *needs)
{
	journal->needs = *needs;
}

bool journal_is_growing(struct journal *journal)
{
	return chain_has_writer(&journal->chain);
}

int journal_is_growing_at(const char *path)
{
	struct journal *journal;
	int result = journal_open(&journal, path, NULL);

	if (result)
		return result;
	result = journal_is_growing(journal);
	journal_close(journal);
	return result;
}

int journal_nap(int *waited_ms)
{
	*waited_ms += NAP_MS;
	if (*waited_ms > PATIENCE_MS)
		return fail(ETIMEDOUT, "the journal has not caught up with the kernel in a minute; "
				       "is its recorder stopped, or its disk full?");
	usleep(NAP_MS * 1000);
	return 0;
}

const char *journal_warning(const struct journal *journal)
{
	return *journal->warning ? journal->warning : NULL;
}

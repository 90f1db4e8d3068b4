// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "journal/forecast.h"
#include "journal/ledger.h"

#define WINDOW (3600 * NSEC_PER_SEC)

struct sample {
	u64 since; /* of the window */
	u64 start; /* of the oldest segment that was read */
	u64 bytes;
};

static int sample_segment(const char *path, struct sample *sample)
{
	struct block_header header;
	struct identity identity;
	struct segment *segment;
	bool skipped;
	int status = segment_open(&segment, path, &identity);

	if (status)
		return status;
	while ((status = segment_next(segment, &header, &skipped)) > 0) {
		sample->start = MIN(sample->start, header.reach.time);
		if (!(header.flags & (BLOCK_BASELINE | BLOCK_CLASSIC)) &&
		    header.reach.time > sample->since)
			sample->bytes += sizeof(header) + header.size;
	}
	segment_close(segment);
	return status;
}

/* Segments go whole, so this is the least that is kept: all that fit but the oldest. */
static u64 changes_kept(const struct store_limits *limits, u64 baseline_size)
{
	u64 room = limits_own_room(limits, baseline_size), share = size_share(limits);
	u64 segments = room / (baseline_size + share + 1);

	return MAX(segments, 1) * share;
}

static int estimate(const struct ledger *ledger, const struct store_limits *limits, u64 now,
		    struct forecast *forecast)
{
	const struct ledger_entry *first = ledger->entries.items;
	const struct ledger_entry *newest = first + ledger->entries.count - 1, *entry = newest;
	struct sample sample = { .start = UINT64_MAX };
	struct extent extent;
	char path[PATH_MAX];
	double lasts;
	int err = segment_measure(directory_path(ledger->dir, &newest->name, path), &extent);

	if (err)
		return err;
	now = MAX(now, extent.reach.time);
	sample.since = now - MIN(now, WINDOW);
	/* One may be pruned under us, which only shortens the window. */
	while (!sample_segment(directory_path(ledger->dir, &entry->name, path), &sample) &&
	       sample.start > sample.since && entry > first && is_same_boot(entry - 1, newest))
		entry--;

	sample.since = MIN(MAX(sample.since, sample.start), now);
	forecast->rate =
		(double)sample.bytes * NSEC_PER_SEC / (double)MAX(now - sample.since, NSEC_PER_SEC);
	lasts = (double)changes_kept(limits, extent.baseline_size - extent.baseline_classic) *
		NSEC_PER_SEC;
	forecast->lasts = limits->age ?: UINT64_MAX;
	if (lasts < forecast->rate * (double)MIN(forecast->lasts, INT64_MAX))
		forecast->lasts = (u64)(lasts / forecast->rate);
	return 0;
}

int forecast_read(const char *dir, u64 now, struct forecast *forecast)
{
	struct ledger ledger = { .dir = dir };
	struct store_limits limits;
	int err = limits_read(dir, &limits) ?: ledger_update(&ledger);

	if (!err && !ledger.entries.count)
		err = fail(ENOENT, "%s holds no history", dir);
	if (!err) {
		*forecast = (struct forecast){ .cap = limits.size, .size = ledger.size };
		err = estimate(&ledger, &limits, now, forecast);
	}
	free(ledger.entries.items);
	return err;
}

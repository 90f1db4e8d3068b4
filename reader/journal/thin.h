/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies a segment without its classic filters. */
#ifndef JOURNAL_THIN_H
#define JOURNAL_THIN_H

#include "journal/ledger.h"

struct thin_job {
	const char *dir;
	const char *draft; /* where to; it must not exist */
	const struct ledger_entry *source;

	/*
	 * The segment whose baseline the copy relies on; those from there up to the
	 * source are thinned already.  If it is the source, the copy has a baseline.
	 */
	const struct ledger_entry *head;
	bool absorb; /* the copy starts with all of the segment before, which has no baseline */
	bool finish; /* the copy is marked as finished */

	/* A copy with a baseline keeps this many bytes of filters in it, and as many after it. */
	u64 allowance;
};

/* The draft is on the disk when this returns 0.  After a failure the caller removes it. */
int thin_segment(const struct thin_job *job);

#endif

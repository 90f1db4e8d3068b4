/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Whether a history reaches the present.  That somebody holds it open says
 * nothing: the recorder may be frozen, or unable to write.  So the module is
 * asked for the number of its latest record, and the journal must get there.
 */
#ifndef QUERY_PRESENT_H
#define QUERY_PRESENT_H

#include "journal/journal.h"

/* Times are on perf's clock, in the history's boot. */
struct present {
	bool running;	/* the history is of the running kernel */
	bool recording; /* a recorder holds it open */
	u64 now;
	u64 known; /* the history is true up to here; that is now, unless @why says otherwise */
	u64 lag;   /* from there to now */
	u64 records_behind; /* 0 if the module could not be asked */
	int why;	    /* 0, or an error that names the cause */
};

/*
 * Waits for the recorder, until it has made no headway for @patience_ms.  Loads
 * no module.  Fails only if the history cannot be read.  @path and @boot are as
 * for journal_open().
 */
int present_find(const char *path, const char *boot, unsigned int patience_ms,
		 struct present *present);

/* What the module says. */
struct kernel_point {
	u64 time;
	u64 seq;    /* of the last change up to then */
	bool blind; /* so a gap cannot close */
};

/* The waiting alone, on a new @journal of the running kernel. */
int present_await(struct journal *journal, const struct kernel_point *point,
		  unsigned int patience_ms, struct present *present);

bool is_running_boot(const struct identity *identity);

#endif

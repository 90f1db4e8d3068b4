/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gathers events into operations.  Those of concurrent operations interleave
 * and none is marked as the last, so each operation waits in a bounded queue
 * until it has long been quiet.  They leave in the order in which they began.
 */
#ifndef QUERY_OPERATION_H
#define QUERY_OPERATION_H

#include "print/text.h"

/* The regions that an operation added, or those that it removed. */
struct region_tally {
	struct region foremost; /* the first of those that say most */
	u64 count;		/* of those */
};

struct operation {
	u64 id;
	u64 time, last_time;
	s64 wall; /* of its start, or 0 */
	enum textpoke_mechanism mechanism;
	enum textpoke_action action;
	char *cause;
	struct task task;
	u64 sites, fresh_bytes;
	struct region_tally added, removed;

	/* For the printer. */
	bool is_loss;
	struct text lines, stack;
	char *first_site;
	struct site_context {
		u64 next;	       /* the address behind the last poke */
		bool was_trap;	       /* it set a breakpoint */
		u64 fresh;	       /* bytes in the run of fresh code that it ended */
		size_t rewrite;	       /* where that run's size starts in the lines */
		size_t line;	       /* and where its line does */
		u64 added, added_size; /* the last region, whose own line tells of its bytes */
	} context;

	u64 older; /* the queue's own */
};

struct operations;

typedef int operation_sink(const struct operation *operation, void *context);

int operations_open(struct operations **operations, operation_sink *sink, void *context);
void operations_close(struct operations *operations);

/* Finds or starts the operation of @event.  It is valid until the next call. */
int operations_get(struct operations *operations, const struct state *state,
		   const struct event *event, struct operation **operation);

/* Sends on all that wait. */
int operations_flush(struct operations *operations);

static inline void operation_count_poke(struct operation *operation, const struct poke *poke)
{
	if (poke->old)
		operation->sites++;
	else
		operation->fresh_bytes += poke->len;
}

int operation_count_region(struct operation *operation, const struct event *event);

/* "jump_label  sched_schedstats on" */
void put_reason(struct text *text, enum textpoke_mechanism mechanism, const char *cause,
		enum textpoke_action action);

#endif

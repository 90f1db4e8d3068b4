/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gathers events into operations.  Those of concurrent operations interleave
 * and none is marked as the last, so each operation waits in a bounded queue
 * until it has long been quiet.  They leave in the order in which they began.
 */
#ifndef QUERY_OPERATION_H
#define QUERY_OPERATION_H

#include "model/text.h"
#include "query/filter.h"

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
	u64 first_addr; /* that it wrote, whether or not that passed the filter */
	struct region_tally added, removed;

	char *first_site; /* its name, if the cause was unknown then */
	bool is_loss;	  /* it stands for a loss, and changed nothing */

	/* The observer's own.  The texts count towards the queue's bound, and it frees them. */
	struct text lines, stack;
	struct site_context {
		u64 next;	/* the address behind the last poke */
		bool compared;	/* the event has runs of differing bytes, and no instructions */
		bool was_trap;	/* it set a breakpoint */
		u64 fresh;	/* bytes in the run of fresh code that it ended */
		size_t rewrite; /* where that run's size starts in the lines */
		size_t line;	/* and where its line does */
		u64 added, added_size; /* the last region, whose own line tells of its bytes */
	} context;

	u64 older; /* the queue's own */
};

struct operations;

/* @state is as it was before the event. */
struct operation_observer {
	/* Optional: an event has joined @operation, and then each of its pokes that passes. */
	void (*event)(struct operation *operation, const struct state *state,
		      const struct event *event, void *context);
	void (*poke)(struct operation *operation, const struct state *state,
		     const struct poke *poke, void *context);

	/* It leaves the queue. */
	int (*done)(const struct operation *operation, void *context);
};

/* @filter and @observer must outlive the queue. */
int operations_open(struct operations **operations, const struct filter *filter,
		    const struct operation_observer *observer, void *context);
void operations_close(struct operations *operations);

/*
 * Takes any event, with the state as it was before.  A loss could have been
 * anything, so no filter hides it.  Returns 1 if a change passed, or 0.
 */
int operations_put(struct operations *operations, const struct state *state,
		   const struct event *event);

/* Sends on all that wait. */
int operations_flush(struct operations *operations);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "query/operation.h"
#include "query/when.h"

/* Past any of these an operation is sent on, and if it goes on it does so as another. */
#define QUEUE_SIZE 16384U
#define QUIET_TIME (30 * NSEC_PER_SEC)
#define TEXT_MAX   (24U << 20)

/* Positions start at 1 and only grow; one before the head has left the queue. */
struct operations {
	const struct filter *filter;
	const struct operation_observer *observer;
	void *context;
	u64 head, tail;
	size_t text;		/* bytes held */
	u64 newest[QUEUE_SIZE]; /* by id, modulo the size; chained through operation.older */
	struct operation queue[QUEUE_SIZE];
};

int operations_open(struct operations **result, const struct filter *filter,
		    const struct operation_observer *observer, void *context)
{
	struct operations *operations = calloc(1, sizeof(*operations));

	if (!operations)
		return fail_memory();
	operations->filter = filter;
	operations->observer = observer;
	operations->context = context;
	operations->head = operations->tail = 1;
	*result = operations;
	return 0;
}

static struct operation *at(struct operations *operations, u64 position)
{
	return &operations->queue[position % QUEUE_SIZE];
}

static size_t text_size(const struct operation *operation)
{
	return operation->lines.count + operation->stack.count;
}

static void drop_head(struct operations *operations)
{
	struct operation *operation = at(operations, operations->head++);

	operations->text -= text_size(operation);
	free(operation->cause);
	free(operation->first_site);
	free((char *)operation->added.foremost.name);
	free((char *)operation->removed.foremost.name);
	free(operation->lines.items);
	free(operation->stack.items);
}

static int send_head(struct operations *operations)
{
	int err = operations->observer->done(at(operations, operations->head), operations->context);

	drop_head(operations);
	return err;
}

void operations_close(struct operations *operations)
{
	while (operations && operations->head < operations->tail)
		drop_head(operations);
	free(operations);
}

int operations_flush(struct operations *operations)
{
	int err = 0;

	while (!err && operations->head < operations->tail)
		err = send_head(operations);
	return err;
}

static bool head_is_due(struct operations *operations, const struct event *event)
{
	const struct operation *head = at(operations, operations->head);
	u64 waiting = operations->tail - operations->head;

	return waiting && (waiting == QUEUE_SIZE || operations->text > TEXT_MAX ||
			   (head->id != event->op && event->time > head->last_time + QUIET_TIME));
}

static struct operation *find_or_start(struct operations *operations, const struct state *state,
				       const struct event *event)
{
	u64 id = event->type == EVENT_LOST ? 0 : event->op;
	u64 *newest = &operations->newest[id % QUEUE_SIZE];
	struct operation *operation;

	for (u64 position = *newest; id && position >= operations->head;
	     position = operation->older) {
		operation = at(operations, position);
		if (operation->id == id)
			return operation;
	}
	operation = at(operations, operations->tail);
	*operation = (struct operation){
		.id = id,
		.time = event->time,
		.wall = wall_time(&state->clocks, event->time),
		.task = event->task,
		.is_loss = event->type == EVENT_LOST,
		.older = *newest,
	};
	*newest = operations->tail++;
	return operation;
}

/* Any event of an operation may be the one that knows. */
static int learn(struct operation *operation, const struct event *event)
{
	operation->last_time = event->time;
	if (operation->mechanism == TEXTPOKE_OTHER)
		operation->mechanism = event->mechanism;
	if (event->action && (!operation->action || operation->action == TEXTPOKE_PREPARED))
		operation->action = event->action;
	if (!event->cause || operation->cause)
		return 0;
	operation->cause = strdup(event->cause);
	return operation->cause ? 0 : fail_memory();
}

/* Containers say less than what they hold. */
static int interest(enum region_kind kind)
{
	if (kind == REGION_POOL)
		return 0;
	return kind == REGION_BPF_JIT || kind == REGION_MODULE_INIT ? 1 : 2;
}

static int count_region(struct operation *operation, const struct event *event)
{
	struct region_tally *tally =
		event->type == EVENT_REGION_ADD ? &operation->added : &operation->removed;
	char *name;

	if (tally->count && interest(event->region.kind) <= interest(tally->foremost.kind)) {
		tally->count += interest(event->region.kind) == interest(tally->foremost.kind);
		return 0;
	}
	name = strdup(event->region.name);
	if (!name)
		return fail_memory();
	free((char *)tally->foremost.name);
	tally->count = 1;
	tally->foremost = event->region;
	tally->foremost.name = name;
	return 0;
}

static int count_pokes(struct operations *operations, struct operation *operation,
		       const struct state *state, const struct event *event, size_t first)
{
	const struct operation_observer *observer = operations->observer;
	const struct poke *pokes = event->pokes.items;
	char name[PLACE_MAX];

	if (!operation->first_addr)
		operation->first_addr = pokes->addr;
	/* Where the cause is unknown, the place is the next best thing. */
	if (!operation->cause && !operation->sites && pokes[first].old) {
		operation->first_site = strdup(state_name(state, pokes[first].addr, name));
		if (!operation->first_site)
			return fail_memory();
	}
	for (size_t i = first; i < event->pokes.count; i++) {
		if (!filter_site(operations->filter, state, pokes[i].addr))
			continue;
		if (pokes[i].old)
			operation->sites++;
		else
			operation->fresh_bytes += pokes[i].len;
		if (observer->poke)
			observer->poke(operation, state, &pokes[i], operations->context);
	}
	return 0;
}

static int join(struct operations *operations, struct operation *operation,
		const struct state *state, const struct event *event, size_t first)
{
	int err = learn(operation, event);

	if (err)
		return err;
	if (operations->observer->event)
		operations->observer->event(operation, state, event, operations->context);
	if (event->type == EVENT_LOST)
		return 0;
	if (event->type == EVENT_POKES)
		return count_pokes(operations, operation, state, event, first);
	return count_region(operation, event);
}

int operations_put(struct operations *operations, const struct state *state,
		   const struct event *event)
{
	struct operation *operation;
	size_t first;
	bool passes = filter_change(operations->filter, state, event, &first);
	int err;

	if (event->type != EVENT_LOST &&
	    (!passes || (is_own_change(event) && filter_hides_own(operations->filter))))
		return 0;
	while (head_is_due(operations, event)) {
		err = send_head(operations);
		if (err)
			return err;
	}
	operation = find_or_start(operations, state, event);
	operations->text -= text_size(operation);
	err = join(operations, operation, state, event, first);
	operations->text += text_size(operation);
	return err ? err : passes;
}

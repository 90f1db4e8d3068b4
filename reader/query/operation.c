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
	operation_sink *sink;
	void *context;
	u64 head, tail;
	size_t text; /* bytes held, but for those of @current */
	struct operation *current;
	u64 newest[QUEUE_SIZE]; /* by id, modulo the size; chained through operation.older */
	struct operation queue[QUEUE_SIZE];
};

int operations_open(struct operations **result, operation_sink *sink, void *context)
{
	struct operations *operations = calloc(1, sizeof(*operations));

	if (!operations)
		return fail_memory();
	operations->sink = sink;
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

/* The caller of operations_get() adds text, which is counted once it is done. */
static void count_current(struct operations *operations)
{
	if (operations->current)
		operations->text += text_size(operations->current);
	operations->current = NULL;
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
	int err = operations->sink(at(operations, operations->head), operations->context);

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

	count_current(operations);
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

int operations_get(struct operations *operations, const struct state *state,
		   const struct event *event, struct operation **operation)
{
	count_current(operations);
	while (head_is_due(operations, event)) {
		int err = send_head(operations);

		if (err)
			return err;
	}
	*operation = find_or_start(operations, state, event);
	operations->current = *operation;
	operations->text -= text_size(*operation);
	return learn(*operation, event);
}

/* Containers say less than what they hold. */
static int interest(enum textpoke_kind kind)
{
	if (kind == TEXTPOKE_KIND_POOL)
		return 0;
	return kind == TEXTPOKE_KIND_BPF_JIT || kind == TEXTPOKE_KIND_MODULE_INIT ? 1 : 2;
}

int operation_count_region(struct operation *operation, const struct event *event)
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

void put_reason(struct text *text, enum textpoke_mechanism mechanism, const char *cause,
		enum textpoke_action action)
{
	put_colour(text, mechanism == TEXTPOKE_RESYNC ? YELLOW : CYAN);
	put(text, mechanism_name(mechanism));
	put_colour(text, PLAIN);
	if (cause || action)
		put(text, " ");
	if (cause) {
		put(text, " ");
		put_colour(text, BOLD);
		put_name(text, cause);
		put_colour(text, PLAIN);
	}
	if (action) {
		put(text, " ");
		put(text, action_name(action));
	}
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "model/arch.h"
#include "query/blame.h"
#include "query/probes.h"

int blame_init(struct blame *blame, u64 addr, size_t size)
{
	*blame = (struct blame){
		.addr = addr,
		.size = size,
		.bytes = calloc(size + 1, 1),
		.original = calloc(size + 1, 1),
		.by_byte = calloc(size + 1, sizeof(*blame->by_byte)),
	};
	return blame->bytes && blame->original && blame->by_byte ? 0 : fail_memory();
}

static void release(struct author *author)
{
	if (!author || --author->references)
		return;
	free((char *)author->event.cause);
	free(author);
}

void blame_free(struct blame *blame)
{
	for (size_t i = 0; blame->by_byte && i < blame->size; i++)
		release(blame->by_byte[i].author);
	free(blame->bytes);
	free(blame->original);
	free(blame->by_byte);
	*blame = (struct blame){};
}

static struct author *new_author(const struct event *event)
{
	struct author *author = malloc(sizeof(*author));
	char *cause = event->cause ? strdup(event->cause) : NULL;

	if (!author || (event->cause && !cause)) {
		free(author);
		free(cause);
		return NULL;
	}
	author->event = *event;
	author->event.cause = cause;
	author->event.nr_frames = 0;
	author->event.pokes.count = 0;
	return author;
}

/* A later baseline mostly repeats what is known, and then takes no author away. */
static void apply_baseline(struct blame *blame, const struct poke *poke)
{
	for (u64 i = 0; i < poke->len; i++) {
		u64 at = poke->addr + i - blame->addr;

		if (at >= blame->size || blame->bytes[at] == poke->new[i])
			continue;
		blame->bytes[at] = blame->original[at] = poke->new[i];
		release(blame->by_byte[at].author);
		blame->by_byte[at] = (struct blamed){};
	}
}

/* @poke overlaps the range.  With no @event, nobody is charged with it. */
static int apply_poke(struct blame *blame, const struct event *event, const struct poke *poke)
{
	size_t skip = poke->addr < blame->addr ? blame->addr - poke->addr : 0;
	size_t at = poke->addr + skip - blame->addr, len = MIN(poke->len - skip, blame->size - at);
	/* A JIT writes whole programs over what was there before. */
	bool fresh = !poke->old || poke->len > INSN_MAX;
	struct author *author = NULL;

	if (event && len) {
		author = new_author(event);
		if (!author)
			return fail_memory();
		author->order = ++blame->pokes;
		author->fresh = fresh;
		author->references = len;
		if (!event->cause)
			blame->causeless = event->op;
	}
	memcpy(blame->bytes + at, poke->new + skip, len);
	if (fresh)
		memcpy(blame->original + at, poke->new + skip, len);
	if (!author && !fresh)
		return 0;
	for (struct blamed *byte = blame->by_byte + at; len--; byte++) {
		release(byte->author);
		*byte = (struct blamed){ author, fresh ? 0 : byte->changes + 1 };
	}
	return 0;
}

/* Takes the cause of the operation blame.causeless from a later @event of it. */
static int learn_cause(struct blame *blame, const struct event *event)
{
	blame->causeless = 0;
	for (size_t i = 0; i < blame->size; i++) {
		struct author *author = blame->by_byte[i].author;

		if (!author || author->event.op != event->op || author->event.cause)
			continue;
		if (!author->event.action)
			author->event.action = event->action;
		author->event.cause = strdup(event->cause);
		if (!author->event.cause)
			return fail_memory();
	}
	return 0;
}

static bool overlaps(const struct blame *blame, const struct poke *poke)
{
	return poke->addr - blame->addr < blame->size || blame->addr - poke->addr < poke->len;
}

static int apply_pokes(struct blame *blame, const struct filter *filter, const struct event *event)
{
	int err = 0;

	if (event->op == blame->causeless && event->op && event->cause)
		err = learn_cause(blame, event);
	for (size_t i = 0; !err && i < event->pokes.count; i++) {
		const struct poke *poke = &event->pokes.items[i];

		if (!overlaps(blame, poke))
			continue;
		if (event->baseline)
			apply_baseline(blame, poke);
		else
			err = apply_poke(blame, filter_event(filter, event) ? event : NULL, poke);
	}
	return err;
}

/* Those that were set before the changes that count. */
static void undo_probes(struct blame *blame, struct disasm *disasm, const struct state *state)
{
	for (size_t at = 0, len; at < blame->size; at += len) {
		struct code code = { blame->addr + at, blame->bytes + at, 1, blame->size - at };
		u8 original[DISPLACED_MAX];

		len = probe_displaced(disasm, state, &code, original);
		memcpy(blame->original + at, original, len);
		if (!len)
			len = insn_length(disasm, code.bytes, code.known);
	}
}

int blame_follow(struct blame *blame, struct replay *replay, struct disasm *disasm,
		 const struct filter *filter, u64 since, u64 at)
{
	struct state *state = replay_state(replay);
	const struct event *event;
	int status = replay_advance(replay, since ? since - 1 : 0);

	if (status)
		return status;
	memory_read(state->memory, blame->addr, blame->bytes, blame->size);
	memcpy(blame->original, blame->bytes, blame->size);
	undo_probes(blame, disasm, state);
	/* From here on only the range matters, and following the rest would take longest. */
	memory_close(state_take_memory(state));

	while ((status = replay_next(replay, &event)) > 0 && event->time <= at) {
		if (event->type != EVENT_POKES)
			continue;
		status = apply_pokes(blame, filter, event);
		if (status)
			break;
	}
	return MIN(status, 0);
}

struct blamed blame_of(const struct blame *blame, size_t offset, size_t len)
{
	struct blamed result = {};

	for (const struct blamed *byte = blame->by_byte + offset; len--; byte++) {
		if (byte->author && (!result.author || byte->author->order > result.author->order))
			result.author = byte->author;
		result.changes = MAX(result.changes, byte->changes);
	}
	return result;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/names.h"
#include "record/attribute.h"
#include "record/translate.h"
#include "target/abi.h"
#include "target/kallsyms.h"

#define REGION_NAME_MAX (PLACE_MAX + 32)

struct translator {
	struct attribution *attribution;
	const struct textpoke_record *record; /* NULL once it has no more events */
	bool stacks;

	/* What the current event points to. */
	VECTOR(struct poke) pokes;
	VECTOR(struct symbol) symbols;
	char name[REGION_NAME_MAX];
	u8 fill[POKE_MAX];
};

int translator_open(struct translator **result, const struct arch *arch, bool stacks)
{
	struct translator *translator = calloc(1, sizeof(*translator));
	int err = translator ? attribution_open(&translator->attribution, arch) : fail_memory();

	if (err) {
		free(translator);
		return err;
	}
	translator->stacks = stacks;
	*result = translator;
	return 0;
}

void translator_close(struct translator *translator)
{
	if (!translator)
		return;
	attribution_close(translator->attribution);
	free(translator->pokes.items);
	free(translator->symbols.items);
	free(translator);
}

void translator_follow(struct translator *translator, const struct state *state)
{
	attribution_skip_to(translator->attribution, state->op);
	attribution_forget_names(translator->attribution);
}

static int malformed(const struct textpoke_record *record)
{
	return fail(EPROTO, "the module sent a malformed record of type %u", record->type);
}

int translator_feed(struct translator *translator, const struct textpoke_record *record)
{
	if (!abi_is_whole(record))
		return malformed(record);
	translator->record = record;
	return attribution_note(translator->attribution, record);
}

static int take_sites(struct translator *translator, const struct textpoke_record *record,
		      struct event *event)
{
	const struct textpoke_site *site = abi_body(record);
	size_t count = record->body_size / sizeof(*site);
	int err = vector_reserve(&translator->pokes, count);
	struct poke *poke = translator->pokes.items;

	if (err)
		return err;
	for (const struct textpoke_site *end = site + count; site < end; site++) {
		if (site->len > TEXTPOKE_SITE_MAX || site->addr + site->len <= site->addr)
			return malformed(record);
		*poke++ = (struct poke){ site->addr, site->len, site->old_bytes, site->new_bytes };
	}
	event->type = EVENT_POKES;
	event->pokes.items = translator->pokes.items;
	event->pokes.count = count;
	return 1;
}

static int take_span(struct translator *translator, const struct textpoke_record *record,
		     struct event *event)
{
	const struct textpoke_span *span = abi_body(record);
	struct poke poke = { span->addr, span->len, NULL, (const u8 *)(span + 1) };
	int err = vector_reserve(&translator->pokes, 1);

	if (err)
		return err;
	if (record->type == TEXTPOKE_WRITE) {
		poke.old = poke.new;
		poke.new += poke.len;
	} else if (record->type == TEXTPOKE_FILL) {
		poke.new = memset(translator->fill, (u8)span->fill, poke.len);
	}
	translator->pokes.items[0] = poke;
	event->type = EVENT_POKES;
	event->pokes.items = translator->pokes.items;
	event->pokes.count = 1;
	return 1;
}

static int take_symbol(const struct symbol *symbol, const char *, void *context)
{
	struct translator *translator = context;

	return is_useful_symbol(symbol) ? vector_push(&translator->symbols, *symbol) : 0;
}

static int take_symbols(struct translator *translator, const struct textpoke_record *record,
			struct event *event)
{
	int err;

	snprintf(translator->name, sizeof(translator->name), "%.*s", record->name_size,
		 abi_name(record));
	translator->symbols.count = 0;
	err = abi_symbols(abi_body(record), record->body_size, translator->name, take_symbol,
			  translator);
	if (err)
		return err;
	event->type = EVENT_SYMBOLS;
	event->symbols.module = translator->name;
	event->symbols.items = translator->symbols.items;
	event->symbols.count = translator->symbols.count;
	attribution_forget_names(translator->attribution);
	return event->symbols.count > 0;
}

/* A pool outlasts what happens within it, but not all its pages' being freed or reused. */
static bool is_displaced(const struct region *region, const struct textpoke_record *record)
{
	const struct textpoke_region *range = abi_body(record);

	if (region->kind != REGION_POOL)
		return region->kind != REGION_KERNEL;
	if (region->addr + region->size > range->addr + range->size)
		return false;
	if (record->type == TEXTPOKE_REGION_DEL)
		return range->kind == TEXTPOKE_KIND_POOL;
	return range->kind != TEXTPOKE_KIND_BPF_IMAGE;
}

/* Memory that is freed or reused ends the regions that start in it, the inner ones first. */
static const struct region *find_displaced(const struct state *state,
					   const struct textpoke_record *record)
{
	const struct textpoke_region *range = abi_body(record);
	const struct region *region = regions_before(state->regions, range->addr + range->size);

	for (; region && region->addr >= range->addr; region = regions_prev(region))
		if (is_displaced(region, record))
			return region;
	return NULL;
}

static void name_region(struct translator *translator, const struct state *state,
			const struct textpoke_record *record)
{
	static const char *const stems[TEXTPOKE_KINDS] = {
		[TEXTPOKE_KIND_POOL] = POOL_NAME,    [TEXTPOKE_KIND_TRAMPOLINE] = TRAMPOLINE_NAME,
		[TEXTPOKE_KIND_INSN_SLOT] = "insn",  [TEXTPOKE_KIND_OPTINSN_SLOT] = "optinsn",
		[TEXTPOKE_KIND_BPF_JIT] = "bpf_jit",
	};
	const struct textpoke_region *region = abi_body(record);
	const char *stem = stems[region->kind], *given = (const char *)(region + 1);
	int len = (int)(record->body_size - sizeof(*region));
	char place[PLACE_MAX];

	/* A module has no name but that of the cause, which follows the body. */
	if (len || !stem)
		snprintf(translator->name, REGION_NAME_MAX, "%.*s", len ?: record->name_size,
			 given);
	else if (record->cause && region->kind != TEXTPOKE_KIND_POOL)
		snprintf(translator->name, REGION_NAME_MAX, "%s-%s", stem,
			 state_name(state, record->cause, place));
	else
		snprintf(translator->name, REGION_NAME_MAX, "%s", stem);
}

static int take_region(struct translator *translator, const struct state *state,
		       const struct textpoke_record *record, struct event *event)
{
	const struct textpoke_region *range = abi_body(record);
	const struct region *old = find_displaced(state, record);

	if (old) {
		event->type = EVENT_REGION_DEL;
		event->region = *old;
		snprintf(translator->name, REGION_NAME_MAX, "%s", old->name);
		event->region.name = translator->name;
		translator->record = record;
		attribution_forget_names(translator->attribution);
		return 1;
	}
	if (record->type == TEXTPOKE_REGION_DEL)
		return 0;

	/* From 6.15 on, the kernel gives freed pages back to their pool as executable ones. */
	old = regions_find(state->regions, range->addr);
	if (range->kind == TEXTPOKE_KIND_POOL && old &&
	    range->addr + range->size <= old->addr + old->size)
		return 0;
	name_region(translator, state, record);
	event->type = EVENT_REGION_ADD;
	abi_region(range, &event->region);
	event->region.name = translator->name;
	return 1;
}

static int take(struct translator *translator, const struct state *state,
		const struct textpoke_record *record, struct event *event)
{
	switch (record->type) {
	case TEXTPOKE_SITES:
		return take_sites(translator, record, event);
	case TEXTPOKE_WRITE:
	case TEXTPOKE_IMAGE:
	case TEXTPOKE_FILL:
		return take_span(translator, record, event);
	case TEXTPOKE_REGION_ADD:
	case TEXTPOKE_REGION_DEL:
		return take_region(translator, state, record, event);
	case TEXTPOKE_SYMBOLS:
		return take_symbols(translator, record, event);
	case TEXTPOKE_LOST:
		event->type = EVENT_LOST;
		memcpy(&event->lost, abi_body(record), sizeof(event->lost));
		return 1;
	case TEXTPOKE_CLOCKS:
		event->type = EVENT_CLOCK;
		memcpy(&event->clocks, abi_body(record), sizeof(event->clocks));
		return 1;
	default:
		return 0;
	}
}

int translator_next(struct translator *translator, const struct state *state, struct event *event)
{
	const struct textpoke_record *record = translator->record;
	int found;

	if (!record)
		return 0;
	translator->record = NULL;
	*event = (struct event){ .seq = record->seq, .time = record->time };
	found = take(translator, state, record, event);
	if (found <= 0 || !event_changes(event))
		return found;

	attribute(translator->attribution, state, record, event);
	if (translator->stacks) {
		event->nr_frames = record->frames;
		event->frames = abi_frames(record);
	}
	return 1;
}

// SPDX-License-Identifier: GPL-2.0-only
/* How events change a state, and the events that rebuild one. */
#include <string.h>

#include "model/classic.h"
#include "model/state.h"

#define SYMBOLS_PER_EVENT 1024

/* Classic filters leave the last regions to the rest of the code. */
#define CLASSIC_MAX (REGIONS_MAX - 65536)

int state_init(struct state *state, unsigned int what)
{
	int err;

	*state = (struct state){ .no_vmlinux = what & STATE_NO_VMLINUX };
	err = regions_open(&state->regions);
	if (!err && what & STATE_MEMORY)
		err = memory_open(&state->memory);
	if (!err && what & STATE_SYMBOLS)
		err = symbols_open(&state->symbols);
	if (err)
		state_free(state);
	return err;
}

void state_free(struct state *state)
{
	regions_close(state->regions);
	symbols_close(state->symbols);
	memory_close(state->memory);
	findings_free(&state->findings);
	*state = (struct state){};
}

static unsigned int parts_of(const struct state *state)
{
	return (state->memory ? STATE_MEMORY : 0) | (state->symbols ? STATE_SYMBOLS : 0) |
	       (state->no_vmlinux ? STATE_NO_VMLINUX : 0);
}

int state_reset(struct state *state)
{
	struct state empty;
	int err = state_init(&empty, parts_of(state));

	if (err)
		return err;
	state_free(state);
	*state = empty;
	return 0;
}

static int copy_event(const struct event *event, void *copy)
{
	return state_apply(copy, event);
}

int state_copy(struct state *copy, const struct state *state)
{
	return state_init(copy, parts_of(state)) ?: state_describe(state, copy_event, copy);
}

void state_supersede(struct state *state, struct state *fresh)
{
	fresh->seq = state->seq;
	fresh->time = MAX(fresh->time, state->time);
	fresh->op = state->op;
	fresh->verified_at = state->verified_at;
	fresh->unexplained = state->unexplained;
	SWAP(fresh->findings, state->findings);
	SWAP(*state, *fresh);
}

struct memory *state_take_memory(struct state *state)
{
	struct memory *memory = state->memory;

	state->memory = NULL;
	return memory;
}

static int apply_pokes(struct memory *memory, const struct poke *poke, size_t count)
{
	int err = 0;

	for (; count-- && !err; poke++) {
		if (poke->old)
			memory_patch(memory, poke->addr, poke->new, poke->len);
		else
			err = memory_write(memory, poke->addr, poke->new, poke->len);
	}
	return err;
}

/* A patch may be the first that is heard of its page. */
static int apply_pokes_no_vmlinux(struct state *state, const struct poke *poke, size_t count)
{
	int err = 0;

	for (; count-- && !err; poke++) {
		const struct region *region =
			poke->old ? NULL : regions_find(state->regions, poke->addr);

		if (!region || region->kind != REGION_KERNEL)
			err = memory_write(state->memory, poke->addr, poke->new, poke->len);
	}
	return err;
}

static void forget_bare_pages(struct state *state, const struct region *gone)
{
	u64 addr = gone->addr - gone->addr % MEMORY_PAGE;
	u64 last = (gone->addr + gone->size - 1) | (MEMORY_PAGE - 1);

	while (gone->size && addr < last) {
		u64 next = regions_next_hole(state->regions, &addr);

		if (addr < last)
			memory_forget(state->memory, addr, MIN(next - 1, last) - addr + 1);
		addr = next;
	}
}

static int is_in_module_text(const struct definition *symbol, void *context)
{
	const struct state *state = context;
	const struct region *region = regions_find(state->regions, symbol->addr);

	return region && region->kind == REGION_MODULE && !strcmp(region->name, symbol->module);
}

/* A second load of a loaded module fails, and must not take the first one's symbols with it. */
static bool has_namesake(const struct state *state, const struct region *text)
{
	return symbols_each(state->symbols, text->name, is_in_module_text, (void *)state);
}

static bool is_crowded(const struct state *state)
{
	return regions_count(state->regions) >= CLASSIC_MAX;
}

int state_add_region(struct state *state, const struct region *region)
{
	if (!is_crowded(state) || !is_classic_region(region))
		return regions_add(state->regions, region);
	state->thinned = true;
	return 0;
}

void state_del_region(struct state *state, const struct region *region)
{
	const struct region *known = regions_get(state->regions, region);
	struct region gone = *region;

	if (!known)
		return;
	if (state->symbols) {
		symbols_drop_range(state->symbols, gone.addr, gone.size);
		if (gone.kind == REGION_MODULE && *known->name && !has_namesake(state, known))
			symbols_drop_module(state->symbols, known->name);
	}
	regions_del(state->regions, &gone);
	if (state->memory)
		forget_bare_pages(state, &gone);
}

static bool lies_outside(const struct finding *finding, void *context)
{
	const struct region *region = context;

	return finding->addr - region->addr >= region->size;
}

/* A resync also drops and adds regions whose code stays, where it cannot ask for their names. */
static bool replaces_code(const struct event *event)
{
	if (event->mechanism == TEXTPOKE_RESYNC)
		return is_module(&event->region) || event->region.kind == REGION_BPF_PROG;
	return event->mechanism != TEXTPOKE_UNEXPLAINED;
}

static void forget_findings(struct state *state, const struct event *event)
{
	if (state->findings.count && replaces_code(event))
		findings_filter(&state->findings, lies_outside, (void *)&event->region);
}

/* A kprobe puts back whatever it found, right or wrong. */
static void overwrite_findings(struct state *state, const struct event *event)
{
	if (event->mechanism == TEXTPOKE_KPROBE)
		return;
	for (size_t i = 0; i < event_changes_seen(event); i++)
		findings_overwrite(&state->findings, &event->pokes.items[i]);
}

static bool is_past_surplus(const struct finding *, void *context)
{
	size_t *surplus = context;

	if (!*surplus)
		return true;
	--*surplus;
	return false;
}

static void apply_verdict(struct state *state, const struct event *event)
{
	size_t count = state->findings.count;
	size_t surplus = count - MIN(count, event->verified.unexplained);

	state->verified_at = event->time - event->verified.age;
	state->unexplained = event->verified.unexplained;
	findings_filter(&state->findings, is_past_surplus, &surplus);
}

void state_advance(struct state *state, u64 seq, u64 time, u64 op)
{
	state->seq = MAX(state->seq, seq);
	state->time = MAX(state->time, time);
	state->op = MAX(state->op, op);
}

int state_apply(struct state *state, const struct event *event)
{
	state_advance(state, event->seq, event->time, event->op);

	switch (event->type) {
	case EVENT_POKES:
		if (state->findings.count)
			overwrite_findings(state, event);
		if (!state->memory)
			return 0;
		if (state->no_vmlinux)
			return apply_pokes_no_vmlinux(state, event->pokes.items,
						      event->pokes.count);
		return apply_pokes(state->memory, event->pokes.items, event->pokes.count);
	case EVENT_REGION_ADD:
		forget_findings(state, event);
		return state_add_region(state, &event->region);
	case EVENT_REGION_DEL:
		forget_findings(state, event);
		state_del_region(state, &event->region);
		return 0;
	case EVENT_SYMBOLS:
		if (!state->symbols || (state->no_vmlinux && !*event->symbols.module))
			return 0;
		return symbols_add(state->symbols, event->symbols.module, event->symbols.items,
				   event->symbols.count);
	case EVENT_LOST:
		if (!state->in_gap)
			state->gap = event->lost;
		state->in_gap = true;
		state->damaged |= event->lost.reason == LOST_DAMAGED;
		return 0;
	case EVENT_RESYNCED:
		state->in_gap = false;
		return 0;
	case EVENT_CLOCK:
		state->clocks = event->clocks;
		return 0;
	case EVENT_FINDING:
		return findings_add(&state->findings, &event->finding);
	case EVENT_VERIFIED:
		apply_verdict(state, event);
		return 0;
	case EVENT_THINNED:
		state->thinned = event->thinned || is_crowded(state);
		return 0;
	default:
		return 0;
	}
}

bool state_is_thinned_at(const struct state *state, u64 addr)
{
	return state->thinned && is_classic_byte(state->regions, addr);
}

struct symbol_batch {
	struct event event;
	event_sink *sink;
	void *context;
	struct symbol items[SYMBOLS_PER_EVENT];
};

static int send_symbols(struct symbol_batch *batch)
{
	int err = batch->event.symbols.count ? batch->sink(&batch->event, batch->context) : 0;

	batch->event.symbols.count = 0;
	return err;
}

static int gather_symbol(const struct definition *definition, void *context)
{
	struct symbol_batch *batch = context;
	const char *module = definition->module ?: "";
	int err = 0;

	if (batch->event.symbols.count == SYMBOLS_PER_EVENT ||
	    strcmp(module, batch->event.symbols.module) != 0)
		err = send_symbols(batch);
	batch->event.symbols.module = module;
	batch->items[batch->event.symbols.count++] =
		(struct symbol){ definition->addr, definition->name, definition->type };
	return err;
}

int state_describe_symbols(const struct state *state, const char *module, const struct event *model,
			   event_sink *sink, void *context)
{
	struct symbol_batch batch = { .event = *model, .sink = sink, .context = context };

	if (!state->symbols)
		return 0;
	batch.event.type = EVENT_SYMBOLS;
	batch.event.symbols.module = "";
	batch.event.symbols.items = batch.items;
	batch.event.symbols.count = 0;
	return symbols_each(state->symbols, module, gather_symbol, &batch) ?: send_symbols(&batch);
}

static int describe_regions(const struct regions *regions, struct event event, event_sink *sink,
			    void *context)
{
	event.type = EVENT_REGION_ADD;
	regions_for_each(region, regions) {
		int err;

		event.region = *region;
		err = sink(&event, context);
		if (err)
			return err;
	}
	return 0;
}

static int describe_memory(const struct memory *memory, struct event event, event_sink *sink,
			   void *context)
{
	struct poke poke = {};
	int err = 0;

	event.type = EVENT_POKES;
	event.pokes.count = 1;
	event.pokes.items = &poke;
	while (!err && memory_next_page(memory, &poke.addr)) {
		u64 size;

		poke.new = memory_span(memory, poke.addr, POKE_MAX, &size);
		poke.len = size;
		err = sink(&event, context);
		if (ckd_add(&poke.addr, poke.addr, poke.len))
			break;
	}
	return err;
}

/* The verdict comes first, so that it drops none of the findings. */
static int describe_verdict(const struct state *state, struct event event, event_sink *sink,
			    void *context)
{
	int err = 0;

	event.type = EVENT_VERIFIED;
	event.verified.unexplained = state->unexplained;
	event.verified.age = state->time - state->verified_at;
	if (state->verified_at)
		err = sink(&event, context);
	event.type = EVENT_FINDING;
	for (size_t i = 0; !err && i < state->findings.count; i++) {
		event.finding = state->findings.items[i];
		err = sink(&event, context);
	}
	return err;
}

int state_describe(const struct state *state, event_sink *sink, void *context)
{
	struct event event = {
		.type = EVENT_CLOCK,
		.baseline = true,
		.seq = state->seq,
		.time = state->time,
		.op = state->op,
		.clocks = state->clocks,
	};
	int err = sink(&event, context);

	if (!err)
		err = describe_regions(state->regions, event, sink, context);
	if (!err)
		err = state_describe_symbols(state, NULL, &event, sink, context);
	if (!err && state->memory)
		err = describe_memory(state->memory, event, sink, context);
	if (!err)
		err = describe_verdict(state, event, sink, context);
	if (!err && state->thinned) {
		event.type = EVENT_THINNED;
		event.thinned = true;
		err = sink(&event, context);
	}
	if (err || !state->in_gap)
		return err;
	event.type = EVENT_LOST;
	event.lost = state->gap;
	return sink(&event, context);
}

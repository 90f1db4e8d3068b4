// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "model/names.h"

/* A module's sections lie apart, so the distance to its next symbol can span others' memory. */
#define MODULE_DATA_MAX 4096

static bool holds_symbols(const struct region *region)
{
	return region->kind == REGION_KERNEL || region->kind == REGION_POOL || is_module(region);
}

static struct definition define_region(const struct region *region)
{
	return (struct definition){
		.addr = region->addr,
		.size = region->size,
		.name = *region->name ? region->name : kind_name(region->kind),
		.module = is_module(region) ? region->name : NULL,
		.type = 't',
	};
}

static void clip(struct definition *symbol, const struct region *region)
{
	u64 rest = region->addr + region->size - symbol->addr;

	symbol->size = symbol->size ? MIN(symbol->size, rest) : rest;
}

static bool symbol_in_region(const struct state *state, const struct region *region, u64 addr,
			     struct definition *symbol)
{
	const char *module = is_module(region) ? region->name : NULL;

	if (!holds_symbols(region))
		return false;
	if (region->kind == REGION_KERNEL)
		module = "";
	if (!symbols_before(state->symbols, module, addr, symbol) || symbol->addr < region->addr)
		return false;
	if (!module && regions_find(state->regions, symbol->addr) != region)
		return false;
	clip(symbol, region);
	return true;
}

static bool symbol_in_data(const struct state *state, u64 addr, struct definition *symbol)
{
	if (!symbols_before(state->symbols, NULL, addr, symbol))
		return false;
	if (addr == symbol->addr)
		return true;
	if (symbol->module && addr - symbol->addr >= MODULE_DATA_MAX)
		return false;
	return addr - symbol->addr < symbol->size && !regions_find(state->regions, symbol->addr);
}

bool state_definition_at(const struct state *state, u64 addr, struct definition *definition)
{
	const struct region *region = regions_find(state->regions, addr);

	if (!region)
		return state->symbols && symbol_in_data(state, addr, definition);
	if (!state->symbols || !symbol_in_region(state, region, addr, definition))
		*definition = define_region(region);
	return true;
}

bool state_locate(const struct state *state, u64 addr, struct place *place)
{
	struct definition definition;

	if (!state_definition_at(state, addr, &definition))
		return false;
	*place = (struct place){ definition.name, addr - definition.addr, definition.module };
	return true;
}

const char *state_name(const struct state *state, u64 addr, char text[PLACE_MAX])
{
	struct place place;

	if (!state_locate(state, addr, &place))
		snprintf(text, PLACE_MAX, "0x%" PRIx64, addr);
	else if (place.offset)
		snprintf(text, PLACE_MAX, "%s+0x%" PRIx64, place.name, place.offset);
	else
		snprintf(text, PLACE_MAX, "%s", place.name);
	return text;
}

struct relay {
	const struct state *state;
	definition_sink *sink;
	void *context;
};

static int pass_symbol(const struct definition *definition, void *context)
{
	const struct relay *relay = context;
	const struct region *region = regions_find(relay->state->regions, definition->addr);
	struct definition symbol = *definition;

	if (region)
		clip(&symbol, region);
	return relay->sink(&symbol, relay->context);
}

/* The JIT's binary stands for its program only until that has a region of its own. */
static bool wraps_next(const struct region *region)
{
	const struct region *next = regions_next(region);

	return region->kind == REGION_BPF_JIT && next && next->addr - region->addr < region->size;
}

int state_each_definition(const struct state *state, definition_sink *sink, void *context)
{
	struct relay relay = { state, sink, context };
	int err = state->symbols ? symbols_each(state->symbols, NULL, pass_symbol, &relay) : 0;

	regions_for_each(region, state->regions) {
		struct definition definition = define_region(region);

		if (err)
			break;
		if (!holds_symbols(region) && !wraps_next(region))
			err = sink(&definition, context);
	}
	return err;
}

struct search {
	const char *name;
	definition_vector *found;
};

static int keep_if_named(const struct definition *definition, void *context)
{
	struct search *search = context;

	return strcmp(definition->name, search->name) ? 0 : vector_push(search->found, *definition);
}

int state_lookup(const struct state *state, const char *name, definition_vector *found)
{
	return state_each_definition(state, keep_if_named, &(struct search){ name, found });
}

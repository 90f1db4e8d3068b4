// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/arch.h"
#include "model/blank.h"
#include "model/names.h"
#include "record/survey.h"
#include "target/abi.h"
#include "target/kallsyms.h"
#include "target/kcore.h"
#include "target/programs.h"

#define SYMBOL_BATCH 2048
#define BPF_CHUNK    64 /* the unit in which the JIT's memory is handed out */

struct survey {
	const struct identity *identity;
	struct state *state;
	struct kcore *kcore;

	/* Symbols are added in batches, each of one module. */
	char module[TEXTPOKE_NAME_LEN];
	struct symbol symbols[SYMBOL_BATCH];
	char names[SYMBOL_BATCH * 32];
	size_t nr_symbols, names_used;
};

static int add_region(struct survey *survey, enum region_kind kind, u64 addr, u64 size,
		      const char *name)
{
	struct region region = { .addr = addr, .size = size, .kind = kind, .name = name };

	/* What came after the pages were listed is in the stream. */
	if (!memory_page(survey->state->memory, addr & ~(u64)(MEMORY_PAGE - 1)))
		return 0;
	return regions_add(survey->state->regions, &region);
}

/* A trampoline holds the address of its ftrace_ops, which starts with the callback. */
static int add_trampoline(struct survey *survey, u64 addr)
{
	const struct arch *arch = arch_find(survey->identity->machine);
	const u8 *code = memory_page(survey->state->memory, addr);
	u64 callback = 0, ops = code ? arch->trampoline_ops(code, MEMORY_PAGE, addr) : 0;
	char name[PLACE_MAX + 32] = TRAMPOLINE_NAME;
	struct place place;

	if (ops && !kcore_read(survey->kcore, ops, &callback, sizeof(callback)) &&
	    state_locate(survey->state, callback, &place) && !place.offset)
		snprintf(name, sizeof(name), TRAMPOLINE_NAME "-%s", place.name);
	return add_region(survey, REGION_TRAMPOLINE, addr, survey->identity->page_size, name);
}

/* kallsyms gives no size.  A dispatcher has a page; a trampoline ends with its code. */
static int add_bpf_image(struct survey *survey, const struct symbol *symbol)
{
	const struct state *state = survey->state;
	u64 size = 0, limit = survey->identity->page_size;
	u8 chunk[BPF_CHUNK];

	if (strstr(symbol->name, "dispatcher"))
		size = limit;
	for (; size < limit; size += sizeof(chunk)) {
		const struct region *owner =
			regions_find(state->regions, symbol->addr + size + sizeof(chunk) - 1);

		if (memory_read(state->memory, symbol->addr + size, chunk, sizeof(chunk)) !=
			    sizeof(chunk) ||
		    owner || is_blank(chunk, sizeof(chunk)))
			break;
	}
	return size ? add_region(survey, REGION_BPF_IMAGE, symbol->addr, size, symbol->name) : 0;
}

static int flush_symbols(struct survey *survey)
{
	size_t count = survey->nr_symbols;

	survey->nr_symbols = 0;
	survey->names_used = 0;
	return count ? symbols_add(survey->state->symbols, survey->module, survey->symbols, count) :
		       0;
}

static int add_symbol(struct survey *survey, const struct symbol *symbol, const char *module)
{
	size_t size = strlen(symbol->name) + 1;
	struct symbol *copy;

	if (survey->nr_symbols == SYMBOL_BATCH ||
	    survey->names_used + size > sizeof(survey->names) ||
	    strcmp(module, survey->module) != 0) {
		int err = flush_symbols(survey);

		if (err)
			return err;
		snprintf(survey->module, sizeof(survey->module), "%s", module);
	}
	copy = &survey->symbols[survey->nr_symbols++];
	*copy = *symbol;
	copy->name = memcpy(survey->names + survey->names_used, symbol->name, size);
	survey->names_used += size;
	return 0;
}

/* After the kernel's and the modules' symbols, kallsyms lists generated code. */
static int take_symbol(const struct symbol *symbol, const char *module, void *context)
{
	struct survey *survey = context;

	if (!strcmp(module, "__builtin__ftrace"))
		return flush_symbols(survey) ?: add_trampoline(survey, symbol->addr);
	if (!strcmp(module, "__builtin__kprobes"))
		return add_region(survey, REGION_POOL, symbol->addr, survey->identity->page_size,
				  symbol->name);
	if (!strcmp(module, "bpf"))
		return strncmp(symbol->name, "bpf_prog_", 9) ? add_bpf_image(survey, symbol) : 0;
	return is_useful_symbol(symbol) ? add_symbol(survey, symbol, module) : 0;
}

static int add_range(struct survey *survey, const struct textpoke_range *range)
{
	const struct textpoke_region *found = &range->region;
	const struct region *known = regions_find(survey->state->regions, found->addr);
	const char *name = range->name;
	struct region region;

	if (found->kind == TEXTPOKE_KIND_KERNEL)
		name = "kernel";
	if (found->kind == TEXTPOKE_KIND_POOL)
		name = POOL_NAME;
	if (known && known->addr == found->addr && known->size == found->size)
		return 0;
	if (!abi_region(found, &region))
		return 0;
	return add_region(survey, region.kind, found->addr, found->size, name);
}

/* Pools come last, as they are only what has no better name. */
static int add_names(struct survey *survey, const struct ranges *ranges)
{
	int err = 0;

	for (size_t i = 0; !err && i < ranges->count; i++)
		if (ranges->items[i].region.kind != TEXTPOKE_KIND_POOL)
			err = add_range(survey, &ranges->items[i]);
	err = err ?: programs_list(survey->state->regions);
	err = err ?: kallsyms_each(take_symbol, survey);
	err = err ?: flush_symbols(survey);
	for (size_t i = 0; !err && i < ranges->count; i++)
		if (ranges->items[i].region.kind == TEXTPOKE_KIND_POOL)
			err = add_range(survey, &ranges->items[i]);
	return err;
}

int survey(int device, const struct identity *identity, struct state *state)
{
	struct survey *survey = calloc(1, sizeof(*survey));
	struct ranges ranges = { 0 };
	int err;

	if (!survey)
		return fail_memory();
	survey->identity = identity;
	survey->state = state;
	err = kcore_open(&survey->kcore);
	err = err ?: device_ranges(device, &ranges);
	err = err ?: kcore_copy(survey->kcore, &ranges, state->memory);
	err = err ?: add_names(survey, &ranges);
	free(ranges.items);
	kcore_close(survey->kcore);
	free(survey);
	return err;
}

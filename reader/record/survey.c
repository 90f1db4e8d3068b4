// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/arch.h"
#include "model/blank.h"
#include "model/names.h"
#include "record/survey.h"
#include "target/kallsyms.h"

#define SYMBOL_BATCH 2048
#define BPF_CHUNK    64 /* the unit in which the JIT's memory is handed out */

struct survey {
	struct target *target;
	struct state *state;
	u8 chunk[2 * POKE_MAX]; /* stays in the cache between the two copies */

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
	return state_add_region(survey->state, &region);
}

/* A trampoline holds the address of its ftrace_ops, which starts with the callback. */
static int add_trampoline(struct survey *survey, u64 addr)
{
	const struct arch *arch = arch_find(survey->target->identity.machine);
	const u8 *code = memory_page(survey->state->memory, addr);
	u64 callback = 0, ops = code ? arch->trampoline_ops(code, MEMORY_PAGE, addr) : 0;
	char name[PLACE_MAX + 32] = TRAMPOLINE_NAME;
	struct place place;

	if (ops && !survey->target->ops->read(survey->target, ops, &callback, sizeof(callback)) &&
	    state_locate(survey->state, callback, &place) && !place.offset)
		snprintf(name, sizeof(name), TRAMPOLINE_NAME "-%s", place.name);
	return add_region(survey, REGION_TRAMPOLINE, addr, survey->target->identity.page_size,
			  name);
}

/* kallsyms gives no size.  A dispatcher has a page; a trampoline ends with its code. */
static int add_bpf_image(struct survey *survey, const struct symbol *symbol)
{
	const struct state *state = survey->state;
	u64 size = 0, limit = survey->target->identity.page_size;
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
	struct event event = {
		.type = EVENT_SYMBOLS,
		.symbols = { survey->module, survey->nr_symbols, survey->symbols },
	};

	survey->nr_symbols = 0;
	survey->names_used = 0;
	return state_apply(survey->state, &event);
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

static int take_symbol(const struct symbol *symbol, const char *module, void *context)
{
	struct survey *survey = context;

	if (!strcmp(module, GENERATED_BY_FTRACE))
		return flush_symbols(survey) ?: add_trampoline(survey, symbol->addr);
	if (!strcmp(module, GENERATED_BY_KPROBES))
		return add_region(survey, REGION_POOL, symbol->addr,
				  survey->target->identity.page_size, symbol->name);
	if (!strcmp(module, GENERATED_BY_BPF))
		return strncmp(symbol->name, "bpf_prog_", 9) ? add_bpf_image(survey, symbol) : 0;
	return is_useful_symbol(symbol) ? add_symbol(survey, symbol, module) : 0;
}

static int add_program(const struct region *region, void *state)
{
	return state_add_region(state, region);
}

static int add_range(struct survey *survey, const struct code_range *range, const char *name)
{
	const struct region *known = regions_find(survey->state->regions, range->addr);

	if (known && known->addr == range->addr && known->size == range->size)
		return 0;
	return add_region(survey, range->kind, range->addr, range->size, name);
}

/* With @name NULL, each has its own. */
static int add_ranges(struct survey *survey, const range_vector *ranges, enum region_kind kind,
		      const char *name)
{
	vector_for_each(range, ranges) {
		int err = range->kind == kind ? add_range(survey, range, name ?: range->name) : 0;

		if (err)
			return err;
	}
	return 0;
}

/* Pools come last, as they are only what has no better name. */
static int add_names(struct survey *survey, const struct ranges *ranges)
{
	struct target *target = survey->target;
	int err = add_ranges(survey, &ranges->pages, REGION_KERNEL, "kernel");

	err = err ?: add_ranges(survey, &ranges->modules, REGION_MODULE, NULL);
	err = err ?: add_ranges(survey, &ranges->modules, REGION_MODULE_INIT, NULL);
	err = err ?: target->ops->programs(target, add_program, survey->state);
	err = err ?: target->ops->symbols(target, ranges, take_symbol, survey);
	err = err ?: flush_symbols(survey);
	return err ?: add_ranges(survey, &ranges->pages, REGION_POOL, POOL_NAME);
}

static int copy_chunk(struct survey *survey, u64 addr, u32 len)
{
	struct poke poke = { addr, len, NULL, survey->chunk };
	struct event event = { .type = EVENT_POKES, .pokes = { 1, &poke } };

	return survey->target->ops->read(survey->target, addr, survey->chunk, len) ?:
		       state_apply(survey->state, &event);
}

/* A history of no code would explain every byte that it was compared with. */
static int copy_code(struct survey *survey, const range_vector *pages)
{
	bool saw_kernel = false;

	vector_for_each(run, pages) {
		for (u64 done = 0; done < run->size; done += sizeof(survey->chunk)) {
			u32 len = MIN(run->size - done, sizeof(survey->chunk));
			int err = copy_chunk(survey, run->addr + done, len);

			if (err)
				return err;
			if (!saw_kernel && run->kind == REGION_KERNEL)
				saw_kernel = !is_blank(survey->chunk, len);
		}
	}
	if (!saw_kernel)
		return fail(ENODATA, "none of the kernel's own code can be seen; "
				     "report this with 'uname -a' and the name of any hypervisor");
	return 0;
}

int survey(struct target *target, const struct ranges *ranges, struct state *state)
{
	struct survey *survey = calloc(1, sizeof(*survey));
	int err;

	if (!survey)
		return fail_memory();
	survey->target = target;
	survey->state = state;
	err = copy_code(survey, &ranges->pages);
	if (!err && state->symbols)
		err = add_names(survey, ranges);
	free(survey);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "model/blank.h"
#include "print/compare.h"
#include "print/date.h"
#include "print/lines.h"

#define NOTABLE_SIZE (16U << 10) /* for the code of a new region */

static void put_stamp(struct text *text, u64 time, s64 wall)
{
	put_colour(text, DIM);
	put_time(text, time, wall);
	put_colour(text, PLAIN);
	put(text, "  ");
}

static void put_comma(struct text *text, size_t start)
{
	if (text->count > start)
		put(text, ", ");
}

static void put_tally(struct text *text, size_t start, const struct region_tally *tally,
		      const char *verb)
{
	const struct region *region = &tally->foremost;

	if (!tally->count)
		return;
	put_comma(text, start);
	put(text, verb);
	put_name(text, *region->name ? region->name : kind_name(region->kind));
	if (region->kind == REGION_MODULE_INIT)
		put(text, "'s init text");
	if (tally->count > 1) {
		put(text, " and ");
		put_count(text, tally->count - 1, "more region");
	}
}

static void put_extent(struct text *text, const struct operation *operation)
{
	size_t start = text->count;

	if (operation->sites)
		put_count(text, operation->sites, "site");
	if (operation->first_site && !operation->cause) {
		put(text, operation->sites > 1 ? " from " : " at ");
		put_name(text, operation->first_site);
	}
	put_tally(text, start, &operation->added, "added ");
	put_tally(text, start, &operation->removed, "removed ");
	if (operation->fresh_bytes >= (operation->added.count ? NOTABLE_SIZE : 1)) {
		put_comma(text, start);
		put_size(text, operation->fresh_bytes);
		put(text, " written");
	}
}

void put_reason(struct text *text, enum textpoke_mechanism mechanism, const char *cause,
		enum textpoke_action action)
{
	put_colour(text, mechanism >= TEXTPOKE_RESYNC ? YELLOW : CYAN);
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

void put_task_column(struct text *text, enum textpoke_mechanism mechanism, const struct task *task)
{
	if (mechanism >= TEXTPOKE_RESYNC && !task->pid)
		return;
	put(text, "  ");
	put_task(text, task);
}

/* The module itself stays. */
static bool ends_init(const struct operation *operation)
{
	return operation->action == TEXTPOKE_FREED && operation->removed.count &&
	       operation->removed.foremost.kind == REGION_MODULE_INIT;
}

void put_operation_line(struct text *text, const struct operation *operation)
{
	put_stamp(text, operation->time, operation->wall);
	put_reason(text, operation->mechanism, operation->cause,
		   ends_init(operation) ? TEXTPOKE_NO_ACTION : operation->action);
	if (ends_init(operation))
		put(text, " init ended");
	put(text, "  ");
	put_extent(text, operation);
	put_task_column(text, operation->mechanism, &operation->task);
	put(text, "\n");
}

void put_loss_line(struct text *text, const struct state *state, const struct event *event)
{
	put_stamp(text, event->time, wall_time(&state->clocks, event->time));
	put_colour(text, RED);
	put(text, "lost  ");
	put(text, reason_name(event->lost.reason));
	put_colour(text, PLAIN);
	put(text, "  ");
	if (event->lost.count)
		put_count(text, event->lost.count, "change");
	else
		put(text, event->lost.reason == LOST_EVICTED ? "classic filters" : "any changes");
	put(text, " since ");
	put_time(text, event->lost.since, wall_time(&state->clocks, event->lost.since));
	put(text, "\n");
}

void put_boot_line(struct text *text, const char *boot_id)
{
	put_colour(text, BOLD);
	put(text, "-- Boot ");
	put_name(text, boot_id);
	put(text, " --");
	put_colour(text, PLAIN);
	put(text, "\n");
}

/* The instructions of both sides, completed from what lies behind the poke. */
static void put_rewrite(struct text *text, struct disasm *disasm, const struct state *state,
			const struct poke *poke)
{
	u8 old_bytes[SHOWN_MAX + INSN_MAX], new_bytes[sizeof(old_bytes)];
	struct code old = { poke->addr, poke->old, poke->len, poke->len };
	struct code new = { poke->addr, poke->new, poke->len, poke->len };
	const struct arch *arch = disasm_arch(disasm);

	/* With one length, or a whole instruction in place of another, there is nothing to add. */
	if (state->memory && arch->insn_align == 1 &&
	    (arch->decode(poke->old, poke->len, 0).len != poke->len ||
	     arch->decode(poke->new, poke->len, 0).len != poke->len)) {
		size_t more = memory_read(state->memory, poke->addr + poke->len,
					  old_bytes + poke->len, INSN_MAX - 1);

		memcpy(new_bytes + poke->len, old_bytes + poke->len, more);
		old.bytes = memcpy(old_bytes, poke->old, poke->len);
		new.bytes = memcpy(new_bytes, poke->new, poke->len);
		old.known = new.known = poke->len + more;
	}
	put_change(text, disasm, state, &old, state, &new);
}

static void put_bulk(struct text *text, const struct poke *poke)
{
	put_size(text, poke->len);
	if (!repeats_every(1, poke->new, poke->len)) {
		put(text, " rewritten");
		return;
	}
	put(text, " filled with ");
	put_hex(text, poke->new[0]);
}

/* Fresh code comes in pieces, which share a line. */
static void put_fresh_line(struct text *text, const struct state *state, const struct poke *poke,
			   struct site_context *context)
{
	if (context->fresh && context->next == poke->addr) {
		text->count = context->rewrite;
	} else {
		context->line = text->count;
		put_site_column(text, state, poke->addr);
		context->rewrite = text->count;
		context->fresh = 0;
	}
	context->fresh += poke->len;
	if (context->fresh == context->added_size &&
	    poke->addr + poke->len == context->added + context->added_size) {
		text->count = context->line;
		context->fresh = 0;
		return;
	}
	put_size(text, context->fresh);
	put(text, " written\n");
}

static void put_patch_line(struct text *text, struct disasm *disasm, const struct state *state,
			   const struct poke *poke, const struct site_context *context)
{
	struct difference run = { poke->addr, poke->len, poke->old, poke->new, NULL };

	if (context->compared && state->memory && poke->len <= SHOWN_MAX) {
		text->failed |= put_differences(text, disasm, state, &run) < 0;
		return;
	}
	put_site_column(text, state, poke->addr);
	if (poke->len > SHOWN_MAX) {
		put_bulk(text, poke);
	} else if (context->compared ||
		   (context->was_trap && context->next == poke->addr && poke->len > 1)) {
		/* Part of an instruction, such as the rest of one while a breakpoint guards it. */
		put_raw_bytes(text, poke->old, poke->len);
		put(text, "  ->  ");
		put_raw_bytes(text, poke->new, poke->len);
	} else if (poke->len) {
		put_rewrite(text, disasm, state, poke);
	}
	put(text, "\n");
}

void put_poke_line(struct text *text, struct disasm *disasm, const struct state *state,
		   const struct poke *poke, struct site_context *context)
{
	if (poke->old) {
		put_patch_line(text, disasm, state, poke, context);
		context->fresh = 0;
	} else {
		put_fresh_line(text, state, poke, context);
	}
	context->next = poke->addr + poke->len;
	context->was_trap = poke->len == 1 && poke->new[0] == disasm_arch(disasm)->trap_byte;
}

void put_region_line(struct text *text, const struct region *region, bool added)
{
	size_t start = text->count;

	put(text, "    ");
	put_name(text, region->name);
	put_padding(text, start, SITE_COLUMN);
	put_colour(text, added ? GREEN : RED);
	put(text, added ? "  added " : "  removed ");
	put_colour(text, PLAIN);
	put(text, kind_name(region->kind));
	if (region->id) {
		put(text, " ");
		put_decimal(text, region->id);
	}
	put(text, ", ");
	put_size(text, region->size);
	put(text, " at ");
	put_hex(text, region->addr);
	put(text, "\n");
}

void put_stack_lines(struct text *text, const struct state *state, const struct event *event)
{
	for (u32 i = 0; i < event->nr_frames; i++) {
		put_colour(text, DIM);
		put(text, "        from ");
		put_place(text, state, event->frames[i], put_name);
		put_colour(text, PLAIN);
		put(text, "\n");
	}
}

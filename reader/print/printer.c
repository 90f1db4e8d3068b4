// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "print/json.h"
#include "print/lines.h"
#include "print/printer.h"

#include "query/when.h"

struct printer {
	FILE *file;
	enum print_format format;
	const struct filter *filter;
	struct disasm *disasm;
	struct operations *operations;
	struct text out;
	struct text shared; /* the JSON fields that all of an event's sites have */
	const char *boot_id;
	bool matched;
};

static int print_text(struct printer *printer, struct text text)
{
	if (text.count < TEXT_WRITE_SIZE && !text.failed) {
		put_bytes(&printer->out, text.items, text.count);
		return text_write_if_full(&printer->out, printer->file);
	}
	return text_write(&printer->out, printer->file) ?: text_write(&text, printer->file);
}

static int print_operation(const struct operation *operation, void *context)
{
	struct printer *printer = context;

	if (!operation->is_loss)
		put_operation_line(&printer->out, operation);
	return print_text(printer, operation->lines) ?: print_text(printer, operation->stack);
}

static void describe_event(struct operation *operation, const struct state *state,
			   const struct event *event, void *context)
{
	const struct printer *printer = context;

	operation->lines.colour = operation->stack.colour = printer->out.colour;
	if (event->type == EVENT_LOST) {
		put_loss_line(&operation->lines, state, event);
		return;
	}
	if (printer->format != PRINT_SITES)
		return;
	if (!operation->stack.count)
		put_stack_lines(&operation->stack, state, event);
	operation->context.compared = event->mechanism >= TEXTPOKE_RESYNC;
	if (event->type == EVENT_POKES)
		return;
	put_region_line(&operation->lines, &event->region, event->type == EVENT_REGION_ADD);
	operation->context = (struct site_context){ .added = event->region.addr,
						    .added_size = event->region.size };
}

static void describe_poke(struct operation *operation, const struct state *state,
			  const struct poke *poke, void *context)
{
	const struct printer *printer = context;

	put_poke_line(&operation->lines, printer->disasm, state, poke, &operation->context);
}

static const struct operation_observer summary_observer = {
	.event = describe_event,
	.done = print_operation,
};

static const struct operation_observer sites_observer = {
	.event = describe_event,
	.poke = describe_poke,
	.done = print_operation,
};

static void printer_free(struct printer *printer)
{
	operations_close(printer->operations);
	disasm_close(printer->disasm);
	free(printer->out.items);
	free(printer->shared.items);
	free(printer);
}

int printer_open(struct printer **result, FILE *file, enum print_format format,
		 const struct filter *filter, const struct identity *identity)
{
	struct printer *printer = calloc(1, sizeof(*printer));
	int err;

	if (!printer)
		return fail_memory();
	printer->file = file;
	printer->format = format;
	printer->filter = filter;
	printer->out.colour = wants_colour(file);
	err = operations_open(&printer->operations, filter,
			      format == PRINT_SITES ? &sites_observer : &summary_observer, printer);
	if (!err && format == PRINT_SITES)
		err = disasm_open(&printer->disasm, identity->machine);
	if (err) {
		printer_free(printer);
		return err;
	}
	*result = printer;
	return 0;
}

void printer_name_boot(struct printer *printer, const char *boot_id, bool is_first)
{
	printer->boot_id = boot_id;
	if (!is_first && printer->format != PRINT_JSON)
		put_boot_line(&printer->out, boot_id);
}

bool printer_has_matched(const struct printer *printer)
{
	return printer->matched;
}

static void json_event(struct text *text, const struct state *state, const struct event *event,
		       const char *type)
{
	json_begin(text, type);
	json_time(text, event->time, wall_time(&state->clocks, event->time));
	if (event->type == EVENT_LOST)
		return;
	json_author(text, event);
	json_stack(text, state, event);
}

static int json_pokes(struct printer *printer, const struct state *state, const struct event *event,
		      size_t first)
{
	struct text *out = &printer->out, *shared = &printer->shared;
	int err = 0;

	shared->count = 0;
	json_event(shared, state, event, "poke");
	json_boot(shared, printer->boot_id);
	out->failed |= shared->failed;
	for (size_t i = first; !err && i < event->pokes.count; i++) {
		const struct poke *poke = &event->pokes.items[i];

		if (!filter_site(printer->filter, state, poke->addr))
			continue;
		put_bytes(out, shared->items, shared->count);
		json_place(out, state, poke->addr);
		json_bytes(out, "old", poke->old, poke->old ? poke->len : 0);
		json_bytes(out, "new", poke->new, poke->len);
		json_end(out);
		err = text_write_if_full(&printer->out, printer->file);
	}
	return err;
}

static int json_other(struct printer *printer, const struct state *state, const struct event *event)
{
	struct text *out = &printer->out;

	if (event->type == EVENT_LOST) {
		json_event(out, state, event, "lost");
		json_lost(out, &event->lost);
	} else {
		json_event(out, state, event,
			   event->type == EVENT_REGION_ADD ? "region_add" : "region_del");
		json_region(out, &event->region);
	}
	json_boot(out, printer->boot_id);
	json_end(out);
	return text_write_if_full(&printer->out, printer->file);
}

/* A loss could have been anything, so no filter hides it. */
static int json_put(struct printer *printer, const struct state *state, const struct event *event)
{
	size_t first;

	if (event->type == EVENT_LOST)
		return json_other(printer, state, event);
	if (!filter_change(printer->filter, state, event, &first))
		return 0;
	printer->matched = true;
	if (event->type == EVENT_POKES)
		return json_pokes(printer, state, event, first);
	return json_other(printer, state, event);
}

int printer_put(struct printer *printer, const struct state *state, const struct event *event)
{
	int passed;

	if (printer->format == PRINT_JSON)
		return json_put(printer, state, event);
	passed = operations_put(printer->operations, state, event);
	if (passed < 0)
		return passed;
	printer->matched |= passed;
	return 0;
}

int printer_flush(struct printer *printer)
{
	int err = operations_flush(printer->operations) ?: text_write(&printer->out, printer->file);

	if (!err && fflush(printer->file))
		return fail_errno("cannot write the output");
	return err;
}

int printer_close(struct printer *printer)
{
	int err;

	if (!printer)
		return 0;
	err = printer_flush(printer);
	printer_free(printer);
	return err;
}

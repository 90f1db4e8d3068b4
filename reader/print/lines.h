/* SPDX-License-Identifier: GPL-2.0-only */
/* The lines of a listing in text. */
#ifndef PRINT_LINES_H
#define PRINT_LINES_H

#include "print/text.h"
#include "query/disasm.h"
#include "query/operation.h"

/* "jump_label  sched_schedstats on" */
void put_reason(struct text *text, enum textpoke_mechanism mechanism, const char *cause,
		enum textpoke_action action);

/* Nothing for what was only found afterwards, and so has no task. */
void put_task_column(struct text *text, enum textpoke_mechanism mechanism, const struct task *task);

void put_operation_line(struct text *text, const struct operation *operation);
void put_loss_line(struct text *text, const struct state *state, const struct event *event);

/* Between the lines of two boots, as in journalctl. */
void put_boot_line(struct text *text, const char *boot_id);

/* These go under an operation's line. */
void put_poke_line(struct text *text, struct disasm *disasm, const struct state *state,
		   const struct poke *poke, struct site_context *context);
void put_region_line(struct text *text, const struct region *region, bool added);
void put_stack_lines(struct text *text, const struct state *state, const struct event *event);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "print/annotate.h"
#include "print/date.h"
#include "print/json.h"
#include "print/lines.h"

#define INSN_COLUMN   11
#define AUTHOR_COLUMN 50

/* One instruction, with what is left of any that it partly overwrote. */
struct row {
	size_t offset, len;
	struct code code;
	struct blamed blamed;
};

static struct row row_at(const struct annotation *a, size_t offset)
{
	const struct blame *blame = a->blame;
	const u8 *bytes = blame->bytes + offset, *original = blame->original + offset;
	size_t known = blame->size - offset, own = insn_length(a->disasm, bytes, known), len = 0;

	if (memcmp(bytes, original, own) != 0 && *original != disasm_arch(a->disasm)->trap_byte)
		while (len < own)
			len += insn_length(a->disasm, original + len, known - len);
	len = MAX(len, own);
	return (struct row){ offset,
			     len,
			     { blame->addr + offset, bytes, own, known },
			     blame_of(blame, offset, len) };
}

static s64 wall_of(const struct annotation *a, const struct event *event)
{
	return wall_time(timeline_clocks(a->timeline, event->time), event->time);
}

static void put_author(struct text *text, const struct annotation *a, const struct blamed *blamed)
{
	const struct event *event = &blamed->author->event;

	put(text, "  ");
	put_time(text, event->time, wall_of(a, event));
	put(text, "  ");
	put_reason(text, event->mechanism, event->cause, event->action);
	put_task_column(text, event->mechanism, &event->task);
	if (blamed->changes > 1)
		put_format(text, "  (%" PRIu64 " changes)", blamed->changes);
}

/* A load of code is named once, so that patches stand out.  *@load is the last that was. */
static void put_row(struct text *text, const struct annotation *a, const struct row *row,
		    const struct author **load)
{
	const struct author *author = row->blamed.author;
	size_t start = text->count;

	put(text, a->marked - row->code.addr < row->len ? "> +" : "  +");
	put_hex(text, row->offset);
	put_padding(text, start, INSN_COLUMN);
	put_insns(text, a->disasm, a->state, &row->code);
	if (author && !(author->fresh && *load && (*load)->event.op == author->event.op)) {
		put_padding(text, start, AUTHOR_COLUMN);
		put_author(text, a, &row->blamed);
	}
	if (author && author->fresh)
		*load = author;
	put(text, "\n");
}

static void json_row(struct text *text, const struct annotation *a, const struct row *row)
{
	const struct author *author = row->blamed.author;

	json_begin(text, "insn");
	json_place(text, a->state, row->code.addr);
	json_bytes(text, "bytes", row->code.bytes, row->len);
	json_insns(text, "insn", a->disasm, a->state, &row->code);
	json_number(text, "changes", row->blamed.changes);
	if (author) {
		json_time(text, author->event.time, wall_of(a, &author->event));
		json_author(text, &author->event);
	}
	json_end(text);
}

/* Breakpoints pad a function, and zeros the page of a trampoline. */
static size_t padding_start(const struct annotation *a)
{
	const struct blame *blame = a->blame;
	size_t end = blame->size;
	u8 fill = end ? blame->bytes[end - 1] : 0;

	if (fill && fill != disasm_arch(a->disasm)->trap_byte)
		return end;
	while (end > 1 && blame->bytes[end - 1] == fill && !blame->by_byte[end - 1].changes &&
	       blame->addr + end - 1 != a->marked)
		end--;
	return end;
}

void put_annotated(struct text *text, const struct annotation *a)
{
	const struct author *load = NULL;

	for (size_t offset = 0, end = padding_start(a); offset < end;) {
		struct row row = row_at(a, offset);

		if (a->json)
			json_row(text, a, &row);
		else
			put_row(text, a, &row, &load);
		offset += row.len;
	}
}

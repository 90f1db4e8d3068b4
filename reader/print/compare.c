// SPDX-License-Identifier: GPL-2.0-only
#include "print/compare.h"

void put_site_column(struct text *text, const struct state *state, u64 addr)
{
	size_t start = text->count;

	put(text, "    ");
	put_place(text, state, addr, put_name);
	put_padding(text, start, SITE_COLUMN);
	put(text, "  ");
}

void put_change(struct text *text, struct disasm *disasm, const struct state *old_state,
		const struct code *old, const struct state *state, const struct code *new)
{
	put_colour(text, RED);
	put_insns(text, disasm, old_state, old);
	put_colour(text, PLAIN);
	put(text, "  ->  ");
	put_colour(text, GREEN);
	put_insns(text, disasm, state, new);
	put_colour(text, PLAIN);
}

void put_difference(struct text *text, struct disasm *disasm, const struct state *state,
		    const struct difference *difference)
{
	struct code old = { difference->addr, difference->old, difference->len, difference->len };
	struct code new;

	while (old.len > 1 && difference->old[old.len - 1] == difference->new[old.len - 1])
		old.len--;
	if (old.len > SHOWN_MAX)
		old.len = SHOWN_MAX / 4;
	new = old;
	new.bytes = difference->new;
	put_site_column(text, state, difference->addr);
	put_change(text, disasm, difference->before ?: state, &old, state, &new);
	if (difference->len > SHOWN_MAX)
		put_format(text, "  (%zu bytes in all)", difference->len);
	put(text, "\n");
}

struct lines {
	struct text *text;
	struct disasm *disasm;
	const struct state *state;
};

static int put_line(const struct difference *difference, void *context)
{
	struct lines *lines = context;

	put_difference(lines->text, lines->disasm, lines->state, difference);
	return lines->text->failed ? fail_memory() : 0;
}

int put_differences(struct text *text, struct disasm *disasm, const struct state *state,
		    const struct difference *range)
{
	return compare_code(disasm, state, range, put_line, &(struct lines){ text, disasm, state });
}

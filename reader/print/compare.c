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

/* Returns where the instructions start. */
static size_t put_side(struct text *text, struct disasm *disasm, const struct state *state,
		       const struct code *code, enum colour colour, size_t *len)
{
	size_t start;

	put_colour(text, colour);
	start = text->count;
	put_insns(text, disasm, state, code);
	*len = text->count - start;
	put_colour(text, PLAIN);
	return start;
}

void put_change(struct text *text, struct disasm *disasm, const struct state *old_state,
		const struct code *old, const struct state *state, const struct code *new)
{
	size_t old_len, new_len, new_start;
	size_t old_start = put_side(text, disasm, old_state, old, RED, &old_len);

	put(text, "  ->  ");
	new_start = put_side(text, disasm, state, new, GREEN, &new_len);

	/* Two encodings may read alike, and so may two targets of one name. */
	if (old_len != new_len || text->failed ||
	    memcmp(text->items + old_start, text->items + new_start, old_len) != 0 ||
	    !memcmp(old->bytes, new->bytes, old->len))
		return;
	put(text, "  (bytes ");
	put_hex_bytes(text, old->bytes, old->len);
	put(text, " to ");
	put_hex_bytes(text, new->bytes, new->len);
	put(text, ")");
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

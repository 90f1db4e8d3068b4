// SPDX-License-Identifier: GPL-2.0-only
#include "query/compare.h"
#include "query/probes.h"

#define WALK_MAX 65536 /* bytes from the start of a function */
#define RUN_MAX	 4096  /* a longer difference comes in pieces */

enum side {
	OLD,
	NEW,
};

struct comparison {
	struct disasm *disasm;
	const struct state *state;
	const struct difference *range;
	u64 boundary; /* the end of the last difference */
};

/* Returns how many bytes were known before the first that was not. */
static size_t fetch(const struct comparison *c, enum side side, u64 addr, u8 *bytes, size_t len)
{
	const struct difference *range = c->range;
	const struct state *state = side == OLD && range->before ? range->before : c->state;
	size_t done = 0, part;

	for (; done < len; done += part) {
		u64 offset = addr + done - range->addr;

		if (offset < range->len) {
			part = MIN(len - done, range->len - offset);
			memcpy(bytes + done, (side == OLD ? range->old : range->new) + offset,
			       part);
			continue;
		}
		part = MIN(len - done, -offset);
		part = state->memory ? memory_read(state->memory, addr + done, bytes + done, part) :
				       0;
		if (!part)
			break;
	}
	return done;
}

static struct insn patched_insn(const struct comparison *c, enum side side, u64 addr)
{
	u8 bytes[INSN_MAX];
	size_t known = fetch(c, side, addr, bytes, sizeof(bytes));
	struct insn insn = {};

	if (known)
		insn = disasm_arch(c->disasm)->decode(bytes, known, addr);
	if (insn.target && !regions_find(c->state->regions, insn.target))
		insn.len = 0;
	return insn;
}

/*
 * Most differences are a jump, call or nop that became another of one length.
 * Knowing those by sight spares disassembling each function up to them.
 */
static size_t find_patch_site(const struct comparison *c, u64 *addr)
{
	for (u32 back = 0; back <= 4; back++) {
		u64 start = *addr - back;
		u32 len;

		if (start % disasm_arch(c->disasm)->insn_align)
			continue;
		len = patched_insn(c, OLD, start).len;
		/* One byte of opcode and any other would be too easily taken for a short jump. */
		if (len > (back ? MAX(back, 2) : 0) && patched_insn(c, NEW, start).len == len) {
			*addr = start;
			return len;
		}
	}
	return 0;
}

/* Of the old instruction at @addr, or of those that a probe there has displaced; 0 if unknown. */
static size_t old_length(const struct comparison *c, u64 addr)
{
	u8 bytes[DISPLACED_MAX], original[DISPLACED_MAX];
	struct code code = { addr, bytes, 1, fetch(c, OLD, addr, bytes, sizeof(bytes)) };

	if (!code.known)
		return 0;
	return probe_displaced(c->disasm, c->range->before ?: c->state, &code, original) ?:
		       insn_length(c->disasm, bytes, code.known);
}

/* The start of the instruction that holds @addr, up to which both sides agree. */
static u64 find_start(const struct comparison *c, u64 addr)
{
	u32 align = disasm_arch(c->disasm)->insn_align;
	struct place place;
	u64 at;

	if (align > 1)
		return addr - addr % align;
	if (!state_locate(c->state, addr, &place))
		return addr;
	at = MAX(addr - distance_to_boundary(&place), c->boundary);
	while (addr - at < WALK_MAX) {
		size_t len = old_length(c, at);

		if (!len)
			break;
		if (len > addr - at)
			return at;
		at += len;
	}
	return addr;
}

/* How many of the @known bytes it takes for each side to finish its instructions. */
static size_t find_length(struct disasm *disasm, const u8 *old, const u8 *new, size_t known)
{
	const u8 *sides[] = { old, new };
	size_t ends[2] = {}, len = 1;

	for (size_t at = 0; at < known && at <= len && at < RUN_MAX; at++) {
		if (at && old[at] == new[at])
			continue;
		len = MAX(len, at + 1);
		for (int i = OLD; i <= NEW; i++) {
			while (ends[i] <= at && sides[i][0] != disasm_arch(disasm)->trap_byte)
				ends[i] += insn_length(disasm, sides[i] + ends[i], known - ends[i]);
			len = MAX(len, ends[i]);
		}
	}
	return len;
}

static int report(struct comparison *c, u64 addr, difference_sink *sink, void *context)
{
	u8 old[RUN_MAX + INSN_MAX], new[sizeof(old)];
	struct difference found = { addr, 0, old, new, c->range->before };
	size_t known;

	found.len = find_patch_site(c, &found.addr);
	if (!found.len)
		found.addr = find_start(c, addr);
	known = fetch(c, NEW, found.addr, new,
		      fetch(c, OLD, found.addr, old, found.len ?: sizeof(old)));
	if (known <= addr - found.addr) {
		found = (struct difference){ addr, 1, old, new, found.before };
		fetch(c, OLD, addr, old, 1);
		fetch(c, NEW, addr, new, 1);
	} else if (!found.len) {
		found.len = MAX(find_length(c->disasm, old, new, known), addr - found.addr + 1);
	}
	c->boundary = found.addr + found.len;
	return sink(&found, context);
}

int compare_code(struct disasm *disasm, const struct state *state, const struct difference *range,
		 difference_sink *sink, void *context)
{
	struct comparison c = { disasm, state, range, 0 };
	int err = 0;

	for (size_t at = 0; !err && at < range->len; at++) {
		if (range->old[at] == range->new[at])
			continue;
		err = report(&c, range->addr + at, sink, context);
		at = c.boundary - range->addr - 1;
	}
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "query/probes.h"

#define DETOUR_MAX 256 /* bytes of an optimised probe's slot */
#define JUMP_LEN   5

/* What kallsyms calls the pages of slots that are older than the history. */
#define SLOT_PAGE_NAME "kprobe_insn_page"

/* A detour ends with the displaced instructions, and a jump to what follows them. */
static size_t find_in_detour(const struct arch *arch, const struct state *state,
			     const struct code *code, u64 detour, u8 *original)
{
	const struct region *region = regions_find(state->regions, detour);
	u8 bytes[DETOUR_MAX];
	size_t known;

	if (!region || (region->kind != REGION_OPTINSN_SLOT && region->kind != REGION_POOL))
		return 0;
	known = memory_read(state->memory, detour, bytes, sizeof(bytes));
	for (size_t at = JUMP_LEN; at < known; at++) {
		struct insn back = arch->decode(bytes + at, known - at, detour + at);
		u64 len = back.target - code->addr;

		if (back.len == JUMP_LEN && len >= JUMP_LEN && len < JUMP_LEN + INSN_MAX &&
		    len <= MIN(at, code->known)) {
			memcpy(original, bytes + at - len, len);
			return len;
		}
	}
	return 0;
}

/* A slot has one instruction, and then a breakpoint or a jump back.  Nothing else ties it to us. */
static size_t match_slot(struct disasm *disasm, const struct state *state, const struct code *code,
			 u64 slot, u8 *original)
{
	const struct arch *arch = disasm_arch(disasm);
	u8 bytes[INSN_MAX + JUMP_LEN];
	size_t known = memory_read(state->memory, slot, bytes, sizeof(bytes)), len;

	if (known < 2 || bytes[0] == arch->trap_byte || bytes[1] != code->bytes[1])
		return 0;
	len = insn_length(disasm, bytes, known);
	if (len < 2 || len >= known || len > code->known ||
	    memcmp(bytes + 1, code->bytes + 1, len - 1) != 0)
		return 0;
	if (bytes[len] != arch->trap_byte &&
	    arch->decode(bytes + len, known - len, slot + len).target != code->addr + len)
		return 0;
	memcpy(original, bytes, len);
	return len;
}

static size_t find_in_slots(struct disasm *disasm, const struct state *state,
			    const struct code *code, u8 *original)
{
	regions_for_each(region, state->regions) {
		bool is_page = region->kind == REGION_POOL && !strcmp(region->name, SLOT_PAGE_NAME);
		u64 size =
			is_page ? MIN(region->size, MEMORY_PAGE) : region->kind == REGION_INSN_SLOT;

		for (u64 at = 0; at < size; at += INSN_MAX) {
			size_t len = match_slot(disasm, state, code, region->addr + at, original);

			if (len)
				return len;
		}
	}
	return 0;
}

size_t probe_displaced(struct disasm *disasm, const struct state *state, const struct code *code,
		       u8 original[DISPLACED_MAX])
{
	const struct arch *arch = disasm_arch(disasm);
	struct insn insn;

	if (arch->trap_byte < 0 || !state->memory || code->known < 2)
		return 0;
	if (code->bytes[0] == arch->trap_byte)
		return code->bytes[1] == arch->trap_byte ?
			       0 :
			       find_in_slots(disasm, state, code, original);
	insn = arch->decode(code->bytes, code->known, code->addr);
	if (insn.len != JUMP_LEN || !insn.target)
		return 0;
	return find_in_detour(arch, state, code, insn.target, original);
}

u64 distance_to_boundary(const struct place *place)
{
	return strcmp(place->name, SLOT_PAGE_NAME) ? place->offset : place->offset % INSN_MAX;
}

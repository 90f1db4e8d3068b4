// SPDX-License-Identifier: GPL-2.0-only
#include "record/difference.h"
#include "record/reattach.h"

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* kallsyms calls them kprobe_insn_page and kprobe_optinsn_page. */
static bool is_page_of_slots(const struct region *region)
{
	return region && region->kind == REGION_POOL && starts_with(region->name, "kprobe_");
}

static u64 branch_target(const struct reattach *reattach, const struct state *state, u64 addr)
{
	u8 code[INSN_MAX];
	size_t len = memory_read(state->memory, addr, code, sizeof(code));

	return len ? reattach->taps->arch->decode(code, len, addr).target : 0;
}

static bool is_at_tap(const struct reattach *reattach, u64 addr, size_t len)
{
	vector_for_each(site, reattach->taps->sites)
		if (addr >= site->addr && addr + len <= site->addr + site->size)
			return true;
	return false;
}

/* An armed kprobe is a breakpoint or, once it is optimised, a jump to its slot. */
static bool is_kprobe(const struct reattach *reattach, const struct state *state, u64 addr,
		      const u8 *code)
{
	const struct arch *arch = reattach->taps->arch;

	return !memcmp(code, &arch->breakpoint, arch->insn_align) ||
	       is_page_of_slots(regions_find(state->regions, branch_target(reattach, state, addr)));
}

static bool page_has_new_kprobe(const struct reattach *reattach, const struct state *after,
				u64 addr, const u8 *old, const u8 *new)
{
	size_t start = 0, len;

	for (; (len = next_difference(old, new, MEMORY_PAGE, &start)); start += len) {
		size_t insn = start - start % reattach->taps->arch->insn_align;

		if (!is_at_tap(reattach, addr + start, len) &&
		    is_kprobe(reattach, after, addr + insn, new + insn))
			return true;
	}
	return false;
}

/*
 * Our probes take other slots each time, and leave stale code in the old ones.
 * A slot does not say whose it is, but it runs only if its probe is armed.  So
 * what differs there is ours, unless somebody else has armed a probe as well.
 */
void reattach_init(struct reattach *reattach, const struct taps *taps, const struct state *before,
		   const struct state *after)
{
	const u8 *new;

	*reattach = (struct reattach){ .taps = taps, .slots = taps };
	for (u64 addr = 0; reattach->slots && (new = memory_next_page(after->memory, &addr));
	     addr += MEMORY_PAGE) {
		const struct region *region = regions_find(after->regions, addr);
		const u8 *old = memory_page(before->memory, addr);

		if (region && (region->kind == REGION_KERNEL || is_module(region)) && old &&
		    memcmp(old, new, MEMORY_PAGE) != 0 &&
		    page_has_new_kprobe(reattach, after, addr, old, new))
			reattach->slots = false;
	}
}

static bool is_called_by_tap(const struct reattach *reattach, const struct state *state,
			     const struct region *trampoline)
{
	vector_for_each(site, reattach->taps->sites)
		if (branch_target(reattach, state, site->addr) - trampoline->addr <
		    trampoline->size)
			return true;
	return false;
}

bool reattach_made_region(const struct reattach *reattach, const struct state *state,
			  const struct region *region)
{
	if (!reattach->taps || !region)
		return false;
	if (is_module(region))
		return !strcmp(region->name, "textpoke");
	if (region->kind == REGION_TRAMPOLINE)
		return strstr(region->name, "-textpoke_") ||
		       is_called_by_tap(reattach, state, region);
	return reattach->slots && is_page_of_slots(region);
}

bool reattach_wrote(const struct reattach *reattach, const struct state *state, u64 addr,
		    size_t len)
{
	return reattach->taps &&
	       (is_at_tap(reattach, addr, len) ||
		reattach_made_region(reattach, state, regions_find(state->regions, addr)));
}

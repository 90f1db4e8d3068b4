// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "export/perfdata/given.h"

/* The kernel stamps its own event in the same operation, but may be preempted first. */
#define SKEW_MAX NSEC_PER_SEC

/* A change or a life, to be found by address and time. */
struct key {
	u64 addr, time;
	size_t index;
};

struct index {
	struct key *items;
	size_t count, room;
};

static int compare_keys(const void *left, const void *right)
{
	const struct key *a = left, *b = right;

	if (a->addr != b->addr)
		return COMPARE(a->addr, b->addr);
	return COMPARE(a->time, b->time) ?: COMPARE(a->index, b->index);
}

/* The first key that sorts after @addr and @time. */
static size_t first_after(const struct index *index, u64 addr, u64 time)
{
	struct key key = { addr, time, SIZE_MAX };

	return count_leading(i, index->count, compare_keys(&index->items[i], &key) < 0);
}

static const struct key *key_at(const struct index *index, size_t i, u64 addr)
{
	return i < index->count && index->items[i].addr == addr ? &index->items[i] : NULL;
}

/* A map that we make starts empty, so what the kernel put there before is gone. */
static bool is_mapped_since(const struct changes *changes, const struct change *change, u64 time)
{
	for (size_t i = change - changes->list.items; i-- && changes->list.items[i].time >= time;) {
		const struct change *before = &changes->list.items[i];
		const struct life *life =
			before->type == CHANGE_BIRTH ? &changes->lives.items[before->value] : NULL;

		if (life && change->addr - life->region.addr < life->region.size)
			return !keeps_twin(life);
	}
	return false;
}

static bool take(struct changes *changes, const struct key *key, u64 time, const u8 *bytes, u32 len)
{
	struct change *change = key ? &changes->list.items[key->index] : NULL;

	if (!change || change->given || MAX(time, key->time) - MIN(time, key->time) > SKEW_MAX)
		return false;
	len = MIN(len, change->len);
	if (memcmp(new_bytes(changes, change), bytes, len) != 0 ||
	    is_mapped_since(changes, change, time))
		return false;
	change->given = len;
	return true;
}

/*
 * Changes to one site are serialised, so the kernel's event lies next to ours in
 * that site's history.  One of its events may cover several of ours, as when
 * a kprobe is unoptimised, and may be shorter, as for a trampoline's page.
 */
static void mark_poke(struct changes *changes, const struct index *index,
		      const struct given_poke *poke, const u8 *bytes)
{
	size_t i = first_after(index, poke->addr - 1, UINT64_MAX);

	while (i < index->count && index->items[i].addr - poke->addr < poke->len) {
		u64 addr = index->items[i].addr, skip = addr - poke->addr;
		size_t next = first_after(index, addr, poke->time);

		if (!take(changes, key_at(index, next - 1, addr), poke->time, bytes + skip,
			  poke->len - skip))
			take(changes, key_at(index, next, addr), poke->time, bytes + skip,
			     poke->len - skip);
		i = first_after(index, addr, UINT64_MAX);
	}
}

static int mark_pokes(struct changes *changes, const struct recording *recording)
{
	struct index index = {};
	int err;

	if (!recording->given.count)
		return 0;
	err = vector_reserve(&index, changes->list.count);
	if (err)
		return err;
	for (size_t i = 0; i < changes->list.count; i++) {
		const struct change *change = &changes->list.items[i];

		if (change->len)
			index.items[index.count++] = (struct key){ change->addr, change->time, i };
	}
	vector_sort(&index, compare_keys);
	vector_for_each(poke, &recording->given)
		mark_poke(changes, &index, poke, recording->given_bytes.items + poke->bytes);
	free(index.items);
	return 0;
}

/* The kernel names a page of slots as a whole, which is no twin of its first slot. */
static bool may_have_twin(const struct life *life)
{
	return is_innermost(life) && !is_module(&life->region) &&
	       life->region.kind != KIND_UNNAMED && life->region.kind != REGION_INSN_SLOT &&
	       life->region.kind != REGION_OPTINSN_SLOT;
}

/* Keys are by the time of death, so the first after a KSYMBOL is the life that it meant. */
static int mark_twins(struct changes *changes, const struct recording *recording)
{
	struct index index = {};
	int err = vector_reserve(&index, changes->lives.count);

	if (err)
		return err;
	vector_for_each(life, &changes->lives)
		if (may_have_twin(life))
			index.items[index.count++] =
				(struct key){ life->region.addr, life->died, life->region.id };
	vector_sort(&index, compare_keys);
	vector_for_each(ksymbol, &recording->ksymbols) {
		size_t i = first_after(&index, ksymbol->addr, ksymbol->time);
		const struct key *key = key_at(&index, i, ksymbol->addr);
		struct life *life = key ? &changes->lives.items[key->index] : NULL;

		if (life && !life->twin && !ksymbol->unregisters &&
		    life->born <= (ksymbol->time ? ksymbol->time + SKEW_MAX : 0))
			life->twin = ksymbol;
	}
	free(index.items);
	return 0;
}

int mark_given(struct changes *changes, const struct recording *recording)
{
	return mark_twins(changes, recording) ?: mark_pokes(changes, recording);
}

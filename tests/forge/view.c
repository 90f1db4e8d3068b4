// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "forge/view.h"
#include "synth/synth.h"
#include "unit/unit.h"

#define TEXT_SIZE (1U << 20)

enum {
	NO_MAP,
	KCORE_MAP,
	OTHER_MAPS
};

struct map {
	const char *name;
	bool holds_bytes;
};

struct queued {
	u64 time;
	const struct item *item;
};

struct view {
	const struct state *kcore;
	bool loaded;
	VECTOR(struct map) maps;
	u8 text[TEXT_SIZE], bytes[SYNTH_MODULES_SIZE];
	u32 owner[SYNTH_MODULES_SIZE];

	sample_check *check;
	void *context;
	VECTOR(struct queued) queue;
	u64 latest, limit, delivered;
};

const char *view_name(const struct view *view, u64 addr)
{
	return view->maps.items[view->owner[addr - SYNTH_MODULES]].name;
}

int view_byte(const struct view *view, u64 addr)
{
	if (addr < SYNTH_MODULES)
		return view->text[addr - SYNTH_TEXT];
	addr -= SYNTH_MODULES;
	return view->maps.items[view->owner[addr]].holds_bytes ? view->bytes[addr] : -1;
}

static void load(struct view *view)
{
	if (view->loaded)
		return;
	view->loaded = true;
	memory_read(view->kcore->memory, SYNTH_TEXT, view->text, TEXT_SIZE);
	for (u32 i = 0; i < SYNTH_MODULES_SIZE; i++) {
		const char *name = view->maps.items[view->owner[i]].name;

		if (name && !strncmp(name, "bpf_prog_", 9))
			continue;
		view->owner[i] = KCORE_MAP;
		memory_read(view->kcore->memory, SYNTH_MODULES + i, &view->bytes[i], 1);
	}
}

static void add_map(struct view *view, u64 addr, u64 len, struct map map)
{
	assert_ok(vector_push(&view->maps, map));
	for (u64 i = addr - SYNTH_MODULES; len--; i++) {
		expect(!view->owner[i], "%s overlaps %s", map.name,
		       view_name(view, SYNTH_MODULES + i));
		view->owner[i] = view->maps.count - 1;
		view->bytes[i] = 0;
	}
}

static void take_ksymbol(struct view *view, const u8 *record)
{
	u64 addr = word(record + 8, 8), low = addr - SYNTH_MODULES, high = low;
	const char *name = (const char *)record + 24;
	u32 owner = view->owner[low];

	if (!word(record + 22, 2)) {
		add_map(view, addr, word(record + 16, 4),
			(struct map){ name, word(record + 20, 2) == PERF_RECORD_KSYMBOL_TYPE_OOL &&
						    strncmp(name, "bpf_trampoline_", 15) != 0 });
		return;
	}
	expect(owner != KCORE_MAP, "unregistering %s removes a map of kcore", name);
	for (; owner && high < SYNTH_MODULES_SIZE && view->owner[high] == owner; high++)
		view->owner[high] = NO_MAP;
	while (owner && low-- && view->owner[low] == owner)
		view->owner[low] = NO_MAP;
}

static void take_poke(struct view *view, const u8 *record)
{
	u64 addr = word(record + 8, 8), len = word(record + 18, 2), at = addr - SYNTH_MODULES;
	const u8 *new = record + 20 + word(record + 16, 2);

	expect(word(record + 4, 2) == PERF_RECORD_MISC_KERNEL, "perf would ignore a poke");
	if (addr < SYNTH_MODULES) {
		load(view);
		memcpy(view->text + (addr - SYNTH_TEXT), new, len);
		return;
	}
	for (u64 i = 0; i < len && view->owner[at + i] == view->owner[at]; i++)
		view->bytes[at + i] = new[i];
}

static void deliver(struct view *view, const struct item *item, u64 time)
{
	u64 addr = word(item->bytes + 8 + 8 * (item->type == PERF_RECORD_MMAP), 8);

	if (item->type == PERF_RECORD_MMAP && addr >= SYNTH_MODULES)
		add_map(view, addr, word(item->bytes + 24, 8),
			(struct map){ (char *)item->bytes + 40, false });
	if (item->type == PERF_RECORD_KSYMBOL)
		take_ksymbol(view, item->bytes);
	if (item->type == PERF_RECORD_TEXT_POKE)
		take_poke(view, item->bytes);
	if (item->type == PERF_RECORD_SAMPLE) {
		load(view);
		view->check(view, time, view->context);
	}
}

static int compare_queued(const void *left, const void *right)
{
	const struct queued *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->item, b->item);
}

static void flush(struct view *view, u64 limit)
{
	size_t left = 0;

	vector_sort(&view->queue, compare_queued);
	vector_for_each(queued, &view->queue) {
		if (queued->time > limit) {
			view->queue.items[left++] = *queued;
			continue;
		}
		expect(queued->time >= view->delivered, "a record of type %u is out of order",
		       queued->item->type);
		view->delivered = queued->time;
		deliver(view, queued->item, queued->time);
	}
	view->queue.count = left;
}

/* An odd id is the second event's, which has a CPU between the time and the id. */
static u64 time_of(const struct item *item)
{
	const u8 *id = item->bytes + item->size - 8;

	return word(item->type == PERF_RECORD_SAMPLE ? item->bytes + 32 : id - 8 - *id % 2 * 8, 8);
}

void view_replay(const struct reading *reading, const struct state *kcore, sample_check *check,
		 void *context)
{
	struct view *view = calloc(1, sizeof(*view));

	ck_assert_ptr_nonnull(view);
	view->kcore = kcore;
	view->check = check;
	view->context = context;
	assert_ok(vector_push(&view->maps, (struct map){ NULL, false }));
	assert_ok(vector_push(&view->maps, (struct map){ "kcore", true }));
	vector_for_each(item, &reading->items) {
		if (item->type == 68) {
			flush(view, view->limit);
			view->limit = view->latest;
		} else if (item->type < 64 && !time_of(item)) {
			deliver(view, item, 0);
		} else if (item->type < 64) {
			assert_ok(
				vector_push(&view->queue, (struct queued){ time_of(item), item }));
			view->latest = MAX(view->latest, time_of(item));
		}
	}
	flush(view, UINT64_MAX);
	free(view->queue.items);
	free(view->maps.items);
	free(view);
}

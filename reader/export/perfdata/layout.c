// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "export/perfdata/layout.h"

/* The fields of a sample that come before its time and its id, in order. */
#define BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define BEFORE_ID   (BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)

/* The fields of a trailer from its id, and from its time, to its end; and all of them. */
#define FROM_ID	  (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define FROM_TIME (PERF_SAMPLE_TIME | FROM_ID)
#define TRAILER	  (PERF_SAMPLE_TID | FROM_TIME)

static size_t size_of(u64 sample_type, u64 fields)
{
	size_t size = 0;

	for (fields &= sample_type; fields; fields &= fields - 1)
		size += sizeof(u64);
	return size;
}

int layout_add(struct layout *layout, const void *bytes, size_t size, const u8 *ids, size_t count)
{
	struct perf_event_attr attr = {};
	int err = vector_reserve(&layout->ids, count);

	if (err)
		return err;
	memcpy(&attr, bytes, MIN(size, sizeof(attr)));
	if (!layout->events.count)
		layout->first = attr;
	err = vector_push(&layout->events,
			  (struct event_config){ attr.type, attr.config, attr.sample_type });
	if (err)
		return err;
	layout->mixed |=
		!!((attr.sample_type ^ layout->first.sample_type) & (PERF_SAMPLE_IP | TRAILER));
	layout->sample_time = 0;
	if (!layout->mixed && layout_is_timed(layout))
		layout->sample_time =
			sizeof(struct record) + size_of(attr.sample_type, BEFORE_TIME);
	layout->overwrite |= attr.write_backward;
	layout->has_kernel_pmu |= attr.type >= PERF_TYPE_MAX && !attr.exclude_kernel;
	layout->has_addresses |= !!(attr.sample_type & PERF_SAMPLE_ADDR);
	layout->sorted = false;
	for (size_t i = 0; i < count; i++)
		layout->ids.items[layout->ids.count++] =
			(struct event_id){ load64(ids + i * sizeof(u64)), attr.sample_type };
	return 0;
}

bool layout_is_timed(const struct layout *layout)
{
	return layout->first.sample_id_all && (layout->first.sample_type & PERF_SAMPLE_TIME);
}

/* The word at @offset in a record's body, or 0 if that lies outside it. */
static u64 word_at(const struct record *record, ptrdiff_t offset)
{
	if (offset < 0 || sizeof(*record) + offset + sizeof(u64) > record->size)
		return 0;
	return load64((const u8 *)(record + 1) + offset);
}

/*
 * Where the trailer ends in the body.  Linux 5.10 adds a trailer's size to these
 * records once for each consumer, and leaves stale bytes after the true one.
 */
static ptrdiff_t body_end(const struct layout *layout, const struct record *record)
{
	const struct poke_record *poke = (const void *)record;
	size_t size = record->size, fixed = sizeof(struct ksymbol_record), own = size;

	if (record->type == PERF_RECORD_KSYMBOL && size > fixed)
		own = fixed + roundup(strnlen((const char *)record + fixed, size - fixed) + 1, 8);
	else if (record->type == PERF_RECORD_BPF_EVENT)
		own = sizeof(struct bpf_record);
	else if (record->type == PERF_RECORD_TEXT_POKE && size > sizeof(*poke))
		own = roundup(sizeof(*poke) + poke->old_len + poke->new_len, 8);
	if (!layout->mixed)
		size = MIN(size, own + size_of(layout->first.sample_type, TRAILER));
	return size - sizeof(*record);
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(load64(a), load64(b));
}

/* perf insists that all events put the id in the same place. */
static u64 sample_type_of(struct layout *layout, const struct record *record)
{
	u64 type = layout->first.sample_type, id;
	bool identifier = type & PERF_SAMPLE_IDENTIFIER;
	const struct event_id *found;

	if (!identifier && !(type & PERF_SAMPLE_ID))
		return type;
	if (record->type == PERF_RECORD_SAMPLE)
		id = word_at(record, identifier ? 0 : size_of(type, BEFORE_ID));
	else
		id = word_at(record, body_end(layout, record) -
					     (identifier ? sizeof(id) : size_of(type, FROM_ID)));
	if (!id || !layout->ids.count)
		return type;
	if (!layout->sorted)
		vector_sort(&layout->ids, compare_ids);
	layout->sorted = true;
	found = bsearch(&id, layout->ids.items, layout->ids.count, sizeof(*found), compare_ids);
	return found ? found->sample_type : 0;
}

u64 layout_find_time(struct layout *layout, const struct record *record)
{
	u64 type = layout->mixed ? sample_type_of(layout, record) : layout->first.sample_type;

	if (!(type & PERF_SAMPLE_TIME) || !layout->first.sample_id_all)
		return 0;
	if (record->type == PERF_RECORD_SAMPLE)
		return word_at(record, size_of(type, BEFORE_TIME));
	return word_at(record, body_end(layout, record) - size_of(type, FROM_TIME));
}

size_t layout_trailer(const struct layout *layout, u64 time, u32 pid, u32 tid, u32 cpu,
		      u8 trailer[TRAILER_MAX])
{
	const u64 fields[][2] = {
		{ PERF_SAMPLE_TID, (u64)tid << 32 | pid },
		{ PERF_SAMPLE_TIME, time },
		{ PERF_SAMPLE_ID, 0 },
		{ PERF_SAMPLE_STREAM_ID, 0 },
		{ PERF_SAMPLE_CPU, cpu },
		{ PERF_SAMPLE_IDENTIFIER, 0 },
	};
	size_t size = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (layout->first.sample_type & fields[i][0]) {
			memcpy(trailer + size, &fields[i][1], sizeof(u64));
			size += sizeof(u64);
		}
	}
	return size;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* Where each event of a recording puts the time in its records. */
#ifndef EXPORT_PERFDATA_LAYOUT_H
#define EXPORT_PERFDATA_LAYOUT_H

#include "export/perfdata/format.h"

#define TRAILER_MAX 48

/* From here on, times are made up: --off-cpu stamps its totals so that they sort last. */
#define TIME_FAKE (UINT64_MAX << 32)

struct event_id {
	u64 id;
	u64 sample_type;
};

struct event_config {
	u32 type;
	u64 config, sample_type;
};

struct layout {
	VECTOR(struct event_config) events;
	struct perf_event_attr first; /* the event that a record with id 0 belongs to */
	bool mixed;		      /* the events differ, so a record's id matters */
	bool overwrite;		      /* some event kept only its latest records */
	bool has_kernel_pmu;	      /* an event of a PMU such as intel_pt includes the kernel */
	bool has_addresses;	      /* some samples name data */
	bool sorted;
	u8 sample_time; /* where a sample has its time, if all have it in one place; or 0 */
	VECTOR(struct event_id) ids;
};

/* Takes an attribute of any size, and its unaligned ids. */
int layout_add(struct layout *layout, const void *attr, size_t size, const u8 *ids, size_t count);

/* Whether records that end in the first event's trailer have a time. */
bool layout_is_timed(const struct layout *layout);

/* For layout_time(), where it is not a matter of one offset. */
u64 layout_find_time(struct layout *layout, const struct record *record);

/* The time of a record from the kernel, or 0 if it has none. */
static inline u64 layout_time(struct layout *layout, const struct record *record)
{
	bool is_plain = record->type == PERF_RECORD_SAMPLE && layout->sample_time &&
			record->size >= layout->sample_time + sizeof(u64);
	u64 time = is_plain ? load64((const u8 *)record + layout->sample_time) :
			      layout_find_time(layout, record);

	return time < TIME_FAKE ? time : 0;
}

/* The address of a sample that was taken in the kernel, or else 0. */
static inline u64 layout_kernel_ip(const struct layout *layout, const struct record *sample)
{
	u64 type = layout->first.sample_type;
	size_t end = sizeof(*sample) + (type & PERF_SAMPLE_IDENTIFIER ? 2 : 1) * sizeof(u64);

	if ((sample->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL ||
	    !(type & PERF_SAMPLE_IP) || sample->size < end)
		return 0;
	return load64((const u8 *)sample + end - sizeof(u64));
}

/* Fills in a trailer with id 0, and returns its size. */
size_t layout_trailer(const struct layout *layout, u64 time, u32 pid, u32 tid, u32 cpu,
		      u8 trailer[TRAILER_MAX]);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "export/perfdata/survey.h"
#include "export/perfdata/walk.h"

/* A string that may fill its room without ending. */
struct name {
	const char *text;
	size_t len;
};

static struct name name_at(const void *record, size_t offset)
{
	const char *text = (const char *)record + offset;

	return (struct name){ text, strnlen(text, ((const struct record *)record)->size - offset) };
}

static bool begins(struct name name, const char *prefix)
{
	return name.len >= strlen(prefix) && !memcmp(name.text, prefix, strlen(prefix));
}

static bool ends(struct name name, const char *suffix)
{
	size_t len = strlen(suffix);

	return name.len >= len && !memcmp(name.text + name.len - len, suffix, len);
}

/* These reach messages, so only printable ASCII is kept as it is. */
static void take_string(char *to, size_t room, const u8 *data, size_t size)
{
	size_t len = 0;

	for (size_t i = sizeof(u32); i < size && data[i] && len + 1 < room; i++)
		to[len++] = data[i] >= ' ' && data[i] <= '~' ? data[i] : '?';
	to[len] = '\0';
}

static void take_build_id(struct origin *origin, const u8 *id, size_t size)
{
	hex_format(origin->build_id, sizeof(origin->build_id), id, size);
}

/* Takes the suffix off the name of a compressed module, and notes it if @offset, the name's, is
 * known. */
static int see_suffix(struct recording *recording, struct name *name, u64 offset)
{
	if (!ends(*name, ".ko.xz") && !ends(*name, ".ko.gz"))
		return 0;
	name->len -= strlen(".xz");
	return offset ? vector_push(&recording->suffixes, offset + name->len) : 0;
}

static int see_build_id(struct recording *recording, const struct record *record, u64 offset)
{
	const struct build_id_record *entry = (const void *)record;
	struct origin *origin = &recording->origin;
	struct name name;

	/* Those that a merge adds are of its own files. */
	if (record->size < sizeof(*entry) || recording->has_objects ||
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
		return 0;
	name = name_at(record, sizeof(*entry));
	if (!begins(name, KERNEL_MAP_NAME) && !memmem(name.text, name.len, "/vmlinux", 8))
		return see_suffix(recording, &name, offset ? offset + sizeof(*entry) : 0);
	take_build_id(origin, entry->id,
		      record->misc & MISC_BUILD_ID_SIZE ? MIN(entry->size, BUILD_ID_SIZE) :
							  BUILD_ID_SIZE);
	if (begins(name, "/"))
		snprintf(origin->vmlinux, sizeof(origin->vmlinux), "%.*s", (int)name.len,
			 name.text);
	return 0;
}

static int see_build_ids(struct recording *recording, const u8 *data, struct section where)
{
	int err = 0;

	for (u64 at = 0; !err && at + sizeof(struct record) <= where.size;) {
		const struct record *record = (const void *)(data + at);

		if (record->size < sizeof(*record) || record->size > where.size - at)
			break;
		err = see_build_id(recording, record, where.offset ? where.offset + at : 0);
		at += record->size;
	}
	return err;
}

/* A count, then for each program two lengths, a mask, struct bpf_prog_info and its arrays. */
static int see_programs(struct recording *recording, const u8 *data, size_t size)
{
	enum {
		INFO_LEN = 0,
		DATA_LEN = 4,
		INFO = 16,
		ID = INFO + 4
	};
	int err = 0;

	for (u64 at = sizeof(u32); !err && at + ID + sizeof(u32) <= size;) {
		err = vector_push(&recording->programs, load32(data + at + ID));
		at += (u64)INFO + load32(data + at + INFO_LEN) + load32(data + at + DATA_LEN);
	}
	return err;
}

int survey_feature(struct recording *recording, u64 feature, const u8 *data, struct section where)
{
	struct origin *origin = &recording->origin;
	size_t size = where.size;

	if (feature == FEATURE_HOSTNAME)
		take_string(origin->hostname, sizeof(origin->hostname), data, size);
	else if (feature == FEATURE_OSRELEASE)
		take_string(origin->release, sizeof(origin->release), data, size);
	else if (feature == FEATURE_BUILD_ID)
		return see_build_ids(recording, data, where);
	else if (feature == FEATURE_BPF_PROG_INFO)
		return see_programs(recording, data, size);
	return 0;
}

static int see_attr(struct recording *recording, const struct walk *walk,
		    const struct record *record)
{
	const u8 *attr = (const u8 *)(record + 1);
	size_t room = record->size - sizeof(*record);
	size_t size = load32(attr + offsetof(struct perf_event_attr, size));

	if (size < PERF_ATTR_SIZE_VER0 || size > room)
		return fail_damaged(walk->name, "a bad event", walk->at.offset);
	return layout_add(&recording->layout, attr, size, attr + size, (room - size) / sizeof(u64));
}

static bool in_main_file(const struct recording *recording, const struct walk *walk)
{
	return walk->fd == fileno(recording->file);
}

static void extend_preamble(struct recording *recording, const struct walk *walk)
{
	if (in_main_file(recording, walk) && !recording->is_merged)
		recording->preamble = walk->at.offset + walk->at.size;
}

static int see_module(struct recording *recording, struct kernel_map map, struct name name,
		      size_t name_offset)
{
	int err;

	if (!map.addr || !(begins(name, "/") || begins(name, "[")))
		return 0;
	err = see_suffix(recording, &name, map.offset ? map.offset + name_offset : 0);
	if (err)
		return err;
	map.name = strndup(name.text, name.len);
	if (map.name && !vector_push(&recording->modules, map))
		return 0;
	free(map.name);
	return fail_memory();
}

static int see_mmap(struct recording *recording, const struct walk *walk,
		    const struct mmap_record *mmap)
{
	const struct mmap2_tail *tail = (const void *)(mmap + 1);
	bool has_tail = mmap->header.type == PERF_RECORD_MMAP2;
	size_t name_offset = sizeof(*mmap) + (has_tail ? sizeof(*tail) : 0);
	struct name name = name_at(mmap, name_offset);
	struct kernel_map map = { .addr = mmap->addr,
				  .end = mmap->addr + MIN(mmap->len, ~mmap->addr) };

	if ((mmap->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_KERNEL)
		return 0;
	recording->has_objects |= begins(name, UNLISTED_MODULE);
	if (recording->has_objects)
		return 0;
	extend_preamble(recording, walk);
	if (in_main_file(recording, walk) && !walk->unpacked)
		map.offset = walk->at.offset;
	if (!begins(name, KERNEL_MAP_NAME))
		return see_module(recording, map, name, name_offset);

	recording->kernel = map;
	recording->origin.text = mmap->pgoff;
	if (has_tail && (mmap->header.misc & MISC_MMAP_BUILD_ID))
		take_build_id(&recording->origin, tail->build_id,
			      MIN(tail->build_id_size, BUILD_ID_SIZE));
	return 0;
}

static int see_ksymbol(struct recording *recording, const struct ksymbol_record *record, u64 time)
{
	struct name name = name_at(record, sizeof(*record));
	struct ksymbol ksymbol = {
		.time = time,
		.addr = record->addr,
		.end = record->addr + record->len,
		.order = recording->ksymbols.count,
		.unregisters = record->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER,
		.is_program = begins(name, "bpf_prog_"),
		.holds_bytes = record->type == PERF_RECORD_KSYMBOL_TYPE_OOL,
	};

	return ksymbol.addr < ksymbol.end ? vector_push(&recording->ksymbols, ksymbol) : 0;
}

/*
 * A program's KSYMBOLs come just before this record, which makes their maps
 * read the code that perf saved.  A poke before it would spoil them for good.
 */
static void see_program(struct recording *recording, const struct bpf_record *record, u64 time)
{
	bool saved = false;

	if (record->type != PERF_BPF_EVENT_PROG_LOAD)
		return;
	vector_for_each(id, &recording->programs)
		saved |= *id == record->id;
	for (size_t i = recording->ksymbols.count; i--;) {
		struct ksymbol *ksymbol = &recording->ksymbols.items[i];

		if (!ksymbol->is_program || ksymbol->unregisters || ksymbol->announced ||
		    !ksymbol->time != !time)
			break;
		ksymbol->announced = true;
		ksymbol->holds_bytes = saved;
		ksymbol->time = MAX(ksymbol->time, time);
	}
}

static int see_poke(struct recording *recording, const struct poke_record *record, u64 time)
{
	struct given_poke poke = { time, record->addr, recording->given_bytes.count,
				   record->new_len };
	int err;

	if (!poke.len || sizeof(*record) + record->old_len + poke.len > record->header.size)
		return 0;
	if (!record->old_len && recording->ksymbols.count) {
		struct ksymbol *last = &recording->ksymbols.items[recording->ksymbols.count - 1];

		last->has_image |= last->addr == poke.addr && last->end == poke.addr + poke.len;
	}
	err = vector_reserve(&recording->given_bytes, poke.len);
	if (err)
		return err;
	memcpy(recording->given_bytes.items + poke.bytes,
	       (const u8 *)(record + 1) + record->old_len, poke.len);
	recording->given_bytes.count += poke.len;
	return vector_push(&recording->given, poke);
}

static void see_task(struct recording *recording, u32 tid)
{
	if (tid < TID_LIMIT)
		recording->named[tid / 8] |= 1U << tid % 8;
}

static int see_round(struct recording *recording, const struct walk *walk)
{
	size_t count = recording->rounds.count;

	if (!in_main_file(recording, walk) ||
	    recording->last == (count ? recording->rounds.items[count - 1].time : 0))
		return 0;
	return vector_push(&recording->rounds, (struct round){ walk->at.offset, recording->last });
}

/* As perf's intel_pt_timeless_decoding() decides it. */
static bool is_timeless(const struct layout *layout, const struct intel_pt_record *info)
{
	bool has_tsc = false;

	if (!info->tsc_bit || !info->cap_user_time_zero)
		return true;
	vector_for_each(event, &layout->events) {
		if (!(event->sample_type & PERF_SAMPLE_TIME))
			return true;
		if (event->type != info->pmu_type)
			continue;
		if (!(event->config & info->tsc_bit))
			return true;
		has_tsc = true;
	}
	return !has_tsc;
}

static void see_aux_info(struct recording *recording, const struct record *record)
{
	recording->aux_type = load32(record + 1);
	recording->is_timeless = recording->aux_type == AUXTRACE_INTEL_PT &&
				 record->size >= sizeof(struct intel_pt_record) &&
				 is_timeless(&recording->layout, (const void *)record);
}

static const u16 least_size[] = {
	[PERF_RECORD_MMAP] = sizeof(struct mmap_record),
	[PERF_RECORD_MMAP2] = sizeof(struct mmap_record) + sizeof(struct mmap2_tail),
	[PERF_RECORD_COMM] = sizeof(struct comm_record),
	[PERF_RECORD_FORK] = sizeof(struct fork_record),
	[PERF_RECORD_KSYMBOL] = sizeof(struct ksymbol_record),
	[PERF_RECORD_BPF_EVENT] = sizeof(struct bpf_record),
	[PERF_RECORD_TEXT_POKE] = sizeof(struct poke_record),
	[RECORD_ATTR] = sizeof(struct record) + PERF_ATTR_SIZE_VER0,
	[RECORD_AUXTRACE_INFO] = sizeof(struct record) + sizeof(u32),
	[RECORD_FEATURE] = sizeof(struct record) + sizeof(u64),
};

/* Neither the kernel nor perf makes these without a time; every merge does. */
static bool is_of_prelude(const struct record *record)
{
	const struct ksymbol_record *ksymbol = (const void *)record;

	return record->type == PERF_RECORD_TEXT_POKE ||
	       (record->type == PERF_RECORD_KSYMBOL &&
		ksymbol->type == PERF_RECORD_KSYMBOL_TYPE_OOL);
}

static int see_other(struct recording *recording, const struct walk *walk,
		     const struct record *record, u64 time)
{
	const void *any = record;

	if (record->type < ARRAY_SIZE(least_size) && record->size < least_size[record->type])
		return fail_damaged(walk->name, "a short record", walk->at.offset);
	if (!time && is_of_prelude(record)) {
		recording->is_merged = true;
		time = TIME_MERGED;
	}
	if (!time && (record->type == PERF_RECORD_KSYMBOL || record->type == PERF_RECORD_BPF_EVENT))
		extend_preamble(recording, walk);

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return see_mmap(recording, walk, any);
	case PERF_RECORD_COMM:
		see_task(recording, ((const struct comm_record *)any)->tid);
		break;
	case PERF_RECORD_FORK:
		see_task(recording, ((const struct fork_record *)any)->tid);
		break;
	case PERF_RECORD_KSYMBOL:
		return see_ksymbol(recording, any, time);
	case PERF_RECORD_BPF_EVENT:
		see_program(recording, any, time);
		break;
	case PERF_RECORD_TEXT_POKE:
		return see_poke(recording, any, time);
	case RECORD_ATTR:
		extend_preamble(recording, walk);
		return see_attr(recording, walk, record);
	case RECORD_BUILD_ID:
		return see_build_id(recording, record, 0);
	case RECORD_FINISHED_ROUND:
		return see_round(recording, walk);
	case RECORD_AUXTRACE_INFO:
		see_aux_info(recording, record);
		break;
	case RECORD_FEATURE:
		return survey_feature(
			recording, load64(record + 1), (const u8 *)any + least_size[RECORD_FEATURE],
			(struct section){ 0, record->size - least_size[RECORD_FEATURE] });
	}
	return 0;
}

static int see_record(const struct walk *walk, const struct record *record)
{
	struct recording *recording = walk->context;
	u64 time = record->type < RECORD_ATTR ? layout_time(&recording->layout, record) : 0;

	if (time && (!recording->first || time < recording->first))
		recording->first = time;
	recording->last = MAX(recording->last, time);
	if (record->type != PERF_RECORD_SAMPLE)
		return see_other(recording, walk, record, time);
	if (is_outlier(recording, layout_kernel_ip(&recording->layout, record)))
		recording->has_outliers = true;
	return 0;
}

static int compare_ksymbols(const void *left, const void *right)
{
	const struct ksymbol *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->order, b->order);
}

static int compare_pokes(const void *left, const void *right)
{
	const struct given_poke *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->bytes, b->bytes);
}

int survey_records(struct recording *recording)
{
	int err = recording_walk(recording,
				 &(struct walk){ .visit = see_record, .context = recording });

	recording->preamble = MAX(recording->preamble, recording->header.data.offset);
	vector_sort(&recording->ksymbols, compare_ksymbols);
	vector_sort(&recording->given, compare_pokes);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "export/perfdata/blank.h"
#include "export/perfdata/files.h"
#include "model/arch.h"

/* Each name is padded to this size. */
#define NAME_SIZE 128

static const struct perf_event_attr dummy = {
	.type = PERF_TYPE_SOFTWARE,
	.size = PERF_ATTR_SIZE_VER3,
	.config = PERF_COUNT_SW_DUMMY,
	.sample_period = 1,
	.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
	.mmap = 1,
	.comm = 1,
	.sample_id_all = 1,
	.ksymbol = 1,
	.text_poke = 1,
};

static void put_mmap(FILE *file, u64 addr, u64 end, u64 pgoff, const char *format, const char *name)
{
	struct {
		struct mmap_record fixed;
		char name[NAME_SIZE];
		u64 trailer[3];
	} record = { .fixed = { { PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, sizeof(record) },
				UINT32_MAX,
				0,
				addr,
				end - addr,
				pgoff } };

	snprintf(record.name, sizeof(record.name), format, name);
	fwrite(&record, sizeof(record), 1, file);
}

static void put_mmaps(FILE *file, const struct changes *changes)
{
	u64 stext = changes->identity.stext;
	u64 end = stext;

	vector_for_each(life, &changes->lives)
		if (!life->born && stext - life->region.addr < life->region.size)
			end = life_end(life);
	put_mmap(file, stext, end, stext, "%s_stext", KERNEL_MAP_NAME);
	vector_for_each(life, &changes->lives)
		if (!life->born && life->region.kind == REGION_MODULE)
			put_mmap(file, life->region.addr, life_end(life), 0, "[%s]",
				 life->region.name);
}

struct string {
	u32 size;
	char text[NAME_SIZE];
} PACKED;

struct features {
	struct section table[4];
	struct build_id_record build_id;
	char build_id_name[NAME_SIZE];
	struct string strings[3];
} PACKED;

static void put_features(FILE *file, struct perf_header *header, const struct identity *identity,
			 const struct arch *arch)
{
	const char *texts[] = { identity->hostname, identity->release, arch->name };
	u64 start = header->data.offset + header->data.size;
	u16 size = *identity->build_id ? sizeof(struct build_id_record) + NAME_SIZE : 0;
	struct features features = {
		.table = { { start + offsetof(struct features, build_id), size } },
		.build_id = { .header = { 0, PERF_RECORD_MISC_KERNEL, size }, .pid = -1 },
		.build_id_name = KERNEL_MAP_NAME,
	};

	hex_parse(features.build_id.id, sizeof(features.build_id.id), identity->build_id);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		features.table[i + 1].offset =
			start + offsetof(struct features, strings) + i * sizeof(struct string);
		features.table[i + 1].size = sizeof(struct string);
		features.strings[i].size = NAME_SIZE;
		snprintf(features.strings[i].text, NAME_SIZE, "%s", texts[i]);
	}
	header->features[0] = 1 << FEATURE_BUILD_ID | 1 << FEATURE_HOSTNAME |
			      1 << FEATURE_OSRELEASE | 1 << FEATURE_ARCH;
	fwrite(&features, sizeof(features), 1, file);
}

int blank_recording(struct recording **recording, const struct changes *changes)
{
	const struct arch *arch = arch_find(changes->identity.machine);
	const u64 attr_size = dummy.size + sizeof(struct section);
	struct perf_header header = { .magic = PERF_MAGIC,
				      .size = sizeof(header),
				      .attr_size = attr_size,
				      .attrs = { sizeof(header), attr_size },
				      .data.offset = sizeof(header) + attr_size };
	FILE *file;
	int err;

	if (!arch)
		return fail_unknown_machine(changes->identity.machine);
	err = scratch_file(&file);
	if (err)
		return err;
	fseek(file, header.attrs.offset, SEEK_SET);
	fwrite(&dummy, dummy.size, 1, file);
	fwrite(&(struct section){}, sizeof(struct section), 1, file);
	put_mmaps(file, changes);
	header.data.size = ftell(file) - header.data.offset;
	put_features(file, &header, &changes->identity, arch);
	fseek(file, 0, SEEK_SET);
	fwrite(&header, sizeof(header), 1, file);
	if (!fflush(file) && !ferror(file))
		return recording_adopt(recording, file, "the new recording");
	err = fail_errno("cannot write a temporary file (set TMPDIR)");
	fclose(file);
	return err;
}

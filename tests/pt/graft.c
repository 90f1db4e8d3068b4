// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: graft LOG CLOCK KEEP TIME IN OUT
 *
 * Copies the perf.data IN, makes its first event an Intel PT one, and spreads
 * the encoded LOG over its rounds.  Of the kernel's own account of its code,
 * KEEP is "all", the "symbols", or "none" but those of BPF programs.
 *
 * TIME is "timed", or one of two ways to have no timestamps: "tsc=0", as that
 * term of the event gives, or "no-zero", as from a kernel that cannot convert
 * the TSC to its own time (cap_user_time_zero).
 *
 * It shares no code with textpoke, whose merge it is there to judge.
 */
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "encode.h"
#include "tools/tool.h"

#define PMU_TYPE       42
#define CONFIG_TSC     (1 << 10)
#define CONFIG_RETURNS (1 << 11) /* no compression of them */

enum {
	FINISHED_ROUND = 68,
	AUXTRACE_INFO = 70,
	AUXTRACE = 71,
	TIME_CONV = 79,
};

#define FEATURE_AUXTRACE 18

struct section {
	uint64_t offset, size;
};

struct header {
	uint64_t magic, size, attr_size;
	struct section attrs, data, event_types;
	uint64_t features[4];
};

static FILE *out;
static bool has_zero;

static void put(const void *bytes, size_t size)
{
	if (size && !fwrite(bytes, size, 1, out))
		err(2, "cannot write");
}

static void put_info(const uint64_t *time_conv)
{
	struct {
		struct perf_event_header header;
		uint32_t type, reserved;
		uint64_t pmu_type, shift, mult, zero, has_zero, tsc_bit, returns_bit;
		uint64_t has_switches, is_snapshot, is_per_cpu;
	} info = { { AUXTRACE_INFO, 0, sizeof(info) },
		   .type = 1,
		   .pmu_type = PMU_TYPE,
		   .shift = time_conv[0],
		   .mult = time_conv[1],
		   .zero = time_conv[2],
		   .has_zero = has_zero,
		   .tsc_bit = CONFIG_TSC,
		   .returns_bit = CONFIG_RETURNS,
		   .is_per_cpu = 1 };

	put(&info, sizeof(info));
}

/* Returns its entry in the index. */
static struct section put_chunk(const struct chunk *chunk)
{
	struct {
		struct perf_event_header header;
		uint64_t size, offset, reference;
		uint32_t index, tid, cpu, reserved;
	} record = { { AUXTRACE, 0, sizeof(record) },
		     chunk->size,
		     chunk->offset,
		     chunk->tsc,
		     chunk->cpu,
		     UINT32_MAX,
		     chunk->cpu,
		     0 };
	struct section entry = { ftell(out), sizeof(record) };

	put(&record, sizeof(record));
	put(chunk->bytes, chunk->size);
	return entry;
}

static bool is_kept(const struct perf_event_header *record, const char *keep)
{
	const uint16_t *ksymbol_type = (const uint16_t *)((const char *)(record + 1) + 12);

	if (record->type == PERF_RECORD_TEXT_POKE)
		return !strcmp(keep, "all");
	if (record->type == PERF_RECORD_KSYMBOL && *ksymbol_type == PERF_RECORD_KSYMBOL_TYPE_OOL)
		return strcmp(keep, "none") != 0;
	return true;
}

#define for_each_record(record, file, header)                                                     \
	for (const struct perf_event_header *(record) = (void *)((file) + (header)->data.offset); \
	     (char *)(record) < (file) + (header)->data.offset + (header)->data.size;             \
	     (record) = (void *)((char *)(record) + (record)->size))

static void put_data(char *file, const char *keep, const struct chunk *chunks, size_t count,
		     struct section *index)
{
	const struct header *header = (void *)file;
	size_t rounds = 0, round = 0, done = 0;
	bool has_info = false;

	for_each_record(record, file, header) rounds += record->type == FINISHED_ROUND;
	for_each_record(record, file, header)
	{
		round += record->type == FINISHED_ROUND;
		for (; rounds && done < count * round / rounds; done++)
			index[done] = put_chunk(&chunks[done]);
		if (is_kept(record, keep))
			put(record, record->size);
		if (record->type == TIME_CONV && !has_info) {
			put_info((const uint64_t *)(record + 1));
			has_info = true;
		}
	}
	if (!has_info || rounds < 10)
		errx(2, "the recording has no TIME_CONV, or only %zu rounds", rounds);
}

static void put_features(char *file, struct header *header, struct section *table,
			 const struct section *index, uint64_t count)
{
	const struct header *old = (void *)file;
	const struct section *next = (void *)(file + old->data.offset + old->data.size);

	for (int feature = 0; feature < 64; feature++) {
		if (!(header->features[0] >> feature & 1))
			continue;
		table->offset = ftell(out);
		if (feature == FEATURE_AUXTRACE) {
			put(&count, sizeof(count));
			put(index, count * sizeof(*index));
		} else {
			put(file + next->offset, next->size);
			next++;
		}
		table->size = ftell(out) - table->offset;
		table++;
	}
}

static char *map_file(const char *path)
{
	int fd = must(open(path, O_RDONLY));
	struct stat st;
	char *file;

	must(fstat(fd, &st));
	file = mmap(NULL, st.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	return must_have(file == MAP_FAILED ? NULL : file);
}

int main(int argc, char **argv)
{
	struct section table[64], *index;
	struct perf_event_attr *first;
	size_t count, table_size;
	struct chunk *chunks;
	struct header header;
	bool has_tsc;
	char *file;

	if (argc != 7)
		errx(2, "usage: graft LOG CLOCK all|symbols|none timed|tsc=0|no-zero IN OUT");
	has_tsc = strcmp(argv[4], "tsc=0") != 0;
	has_zero = strcmp(argv[4], "no-zero") != 0;
	chunks = encode(argv[1], argv[2], has_tsc, &count);
	index = must_have(calloc(count, sizeof(*index)));
	file = map_file(argv[5]);
	out = must_have(fopen(argv[6], "w"));

	header = *(struct header *)file;
	header.features[0] |= 1 << FEATURE_AUXTRACE;
	first = (void *)(file + header.attrs.offset);
	first->type = PMU_TYPE;
	first->config = (has_tsc ? CONFIG_TSC : 0) | CONFIG_RETURNS;
	first->exclude_kernel = 0;
	put(file, header.data.offset);
	put_data(file, argv[3], chunks, count, index);
	header.data.size = ftell(out) - header.data.offset;

	table_size = __builtin_popcountll(header.features[0]) * sizeof(*table);
	must(fseek(out, table_size, SEEK_CUR));
	put_features(file, &header, table, index, count);
	must(fseek(out, header.data.offset + header.data.size, SEEK_SET));
	put(table, table_size);
	must(fseek(out, 0, SEEK_SET));
	put(&header, sizeof(header));
	free(index);
	return must(fclose(out));
}

// SPDX-License-Identifier: GPL-2.0-only
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "forge/reading.h"

#define insist(condition, ...) ((condition) ? (void)0 : errx(1, __VA_ARGS__))

u64 word(const u8 *at, size_t size)
{
	u64 value = 0;

	memcpy(&value, at, size);
	return value;
}

static u64 data_offset(const struct reading *reading)
{
	return reading->is_pipe ? 16 : word(reading->file + 40, 8);
}

static u64 data_end(const struct reading *reading)
{
	return reading->is_pipe ? reading->size :
				  data_offset(reading) + word(reading->file + 48, 8);
}

void reading_open(struct reading *reading, const char *path)
{
	FILE *file = fopen(path, "r");

	insist(file && !fseek(file, 0, SEEK_END), "cannot open %s", path);
	*reading = (struct reading){ .size = ftell(file) };
	reading->file = malloc(reading->size);
	insist(reading->file && !fseek(file, 0, SEEK_SET) &&
		       fread(reading->file, reading->size, 1, file),
	       "cannot read %s", path);
	fclose(file);
	reading->is_pipe = word(reading->file + 8, 8) == 16;
	for (u64 at = data_offset(reading); at < data_end(reading);) {
		const u8 *bytes = reading->file + at;
		struct item item = { bytes, word(bytes + 6, 2), word(bytes, 4) };

		if (item.type == 66 || item.type == 71)
			item.size += word(bytes + 8, item.type == 66 ? 4 : 8);
		at += item.size;
		insist(item.size >= 8 && at <= data_end(reading), "a bad record in %s", path);
		insist(!vector_push(&reading->items, item), "out of memory");
	}
}

void reading_close(struct reading *reading)
{
	free(reading->file);
	free(reading->items.items);
}

size_t reading_count(const struct reading *reading, u32 type)
{
	size_t count = 0;

	vector_for_each(item, &reading->items)
		count += item->type == type;
	return count;
}

/* The bytes are the same, but that a name may have lost ".xz" or ".gz". */
static bool is_same_but_suffix(const u8 *old, const u8 *new, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (old[i] != new[i] &&
		    (new[i] || size - i < 4 ||
		     (memcmp(old + i, ".xz", 4) != 0 && memcmp(old + i, ".gz", 4) != 0)))
			return false;
	return true;
}

static bool is_trimmed(const struct item *old, const struct item *new)
{
	return (old->type == PERF_RECORD_MMAP || old->type == PERF_RECORD_MMAP2) &&
	       old->size == new->size && !memcmp(old->bytes, new->bytes, 24) &&
	       word(new->bytes + 24, 8) <= word(old->bytes + 24, 8) &&
	       is_same_but_suffix(old->bytes + 32, new->bytes + 32, old->size - 32);
}

/* A build id, or the map of a file, for the kernel. */
static bool is_of_object(const struct item *item)
{
	return (item->type == 67 || item->type == PERF_RECORD_MMAP2) &&
	       (word(item->bytes + 4, 2) & PERF_RECORD_MISC_CPUMODE_MASK) ==
		       PERF_RECORD_MISC_KERNEL;
}

static void assert_same_trace(const struct reading *before, const u8 *old,
			      const struct reading *after, const u8 *new)
{
	for (u64 i = 0; i < word(old, 8); i++) {
		const u8 *record = before->file + word(old + 8 + 16 * i, 8);

		insist(!memcmp(record, after->file + word(new + 8 + 16 * i, 8),
			       48 + word(record + 8, 8)),
		       "entry %" PRIu64 " of the index is stale", i);
	}
}

static void assert_same_features(const struct reading *before, const struct reading *after)
{
	const u8 *old = before->file + data_end(before), *new = after->file + data_end(after);
	u64 moved =
		word(before->file + 24, 8) > data_offset(before) ? after->size - before->size : 0;

	/* Events that follow the data move with its end. */
	insist(!memcmp(before->file, after->file, 24) &&
		       word(before->file + 24, 8) + moved == word(after->file + 24, 8) &&
		       !memcmp(before->file + 32, after->file + 32, 16) &&
		       !memcmp(before->file + 56, after->file + 56, data_offset(before) - 56),
	       "the header differs");
	for (int feature = 0; feature < 256; feature++) {
		if (!(before->file[72 + feature / 8] >> feature % 8 & 1))
			continue;
		insist(word(old + 8, 8) == word(new + 8, 8), "feature %d has another size",
		       feature);
		if (feature == 18)
			assert_same_trace(before, before->file + word(old, 8), after,
					  after->file + word(new, 8));
		else if (feature == 2)
			insist(is_same_but_suffix(before->file + word(old, 8),
						  after->file + word(new, 8), word(old + 8, 8)),
			       "the build ids differ");
		else
			insist(!memcmp(before->file + word(old, 8), after->file + word(new, 8),
				       word(old + 8, 8)),
			       "feature %d differs", feature);
		old += 16;
		new += 16;
	}
}

size_t assert_preserved(const struct reading *before, const struct reading *after)
{
	size_t next = 0, trims = 0;

	vector_for_each(new, &after->items) {
		const struct item *old =
			next < before->items.count ? &before->items.items[next] : NULL;

		if (old && old->size == new->size && !memcmp(old->bytes, new->bytes, old->size)) {
			next++;
		} else if (old && is_trimmed(old, new)) {
			next++;
			trims++;
		} else {
			insist(new->type == PERF_RECORD_TEXT_POKE ||
				       new->type == PERF_RECORD_KSYMBOL ||
				       new->type == PERF_RECORD_COMM ||
				       new->type == PERF_RECORD_LOST || is_of_object(new),
			       "record %zu, of type %u, has changed", next, new->type);
			insist(new->size % 8 == 0, "an unaligned record was added");
		}
	}
	insist(next == before->items.count, "record %zu is missing", next);
	if (!before->is_pipe)
		assert_same_features(before, after);
	return trims;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* What the journal's writer and reader agree on.  docs/journal-format.md explains it. */
#ifndef JOURNAL_FORMAT_H
#define JOURNAL_FORMAT_H

#include <xxhash.h>

#include "model/event.h"

#define FILE_MAGIC     "TEXTPOKE"
#define FORMAT_VERSION 1
#define BLOCK_MAGIC    0xb7cc

/* Limits. */
#define FILE_HEADER_MAX	 4096U
#define PAYLOAD_MAX	 (1U << 20) /* stored or decompressed */
#define RECORD_ITEMS_MAX 4096U	    /* pokes or symbols */
#define NAME_LEN_MAX	 511U

/* The decoder checks its bounds once for each item, and not for each byte. */
#define PAYLOAD_SLACK 128U

struct file_header {
	char magic[8];
	u32 version;
	u32 size;
	u64 checksum; /* of what follows it, up to size; seeds the blocks' checksums */
	u64 nonce;    /* so that no other file's block passes for one of ours */
	u64 stext;
	u32 page_size;
	u16 machine;
	u16 reserved;
	char release[72], version_text[72], hostname[72];
	char boot_id[40], build_id[48];
};

static_assert(sizeof(struct file_header) == 352, "the format is fixed");

/* Between the header's strings and the identity's, into zeros. */
#define COPY_STRING(to, from) memcpy(to, from, strnlen(from, MIN(sizeof(to), sizeof(from)) - 1))

enum block_flags {
	BLOCK_ZSTD = 0x01,
	BLOCK_BASELINE = 0x02,
	BLOCK_IN_GAP = 0x04, /* a gap is open where it starts */
	BLOCK_LAST = 0x08,
	BLOCK_CLASSIC = 0x10, /* it may hold classic filters, and counts towards their budget */
	BLOCK_THINNED = 0x20, /* classic filters may have been left out of it */
};

/* What a block holds, so that a reader can pass over it. */
enum block_contents {
	HOLDS_POKES = 0x01,
	HOLDS_REGIONS = 0x02,
	HOLDS_SYMBOLS = 0x04,
	HOLDS_TIMELINE = 0x08, /* clocks, verifications, and the ends of gaps */
	HOLDS_OTHER = 0x10,
	HOLDS_ANY = 0xff,
};

struct stamp {
	u64 seq, time, op;
};

struct block_header {
	u16 magic;
	u8 flags;
	u8 contents;
	u32 size;	    /* of the stored payload */
	struct stamp reach; /* the greatest of each in the file, up to the end of this block */
	u32 payload_checksum;
	u32 checksum; /* of the above */
};

static_assert(sizeof(struct block_header) == 40, "the format is fixed");

/* Like with like compresses better.  Every block has these, and more may follow. */
enum column {
	COLUMN_TASKS,
	COLUMN_NAMES,
	COLUMN_TIMES,
	COLUMN_RECORDS,
	COLUMNS
};

/*
 * The tasks column has the head of each entry, and a fifth column the tails, so
 * that entries can grow.  A new field goes last, and is 0 where it is unknown:
 * that is how it reads in an older journal.
 */
struct stored_task {
	u32 cpu, pid, tid;
	char comm[16];
};

#define TASK_HEAD_SIZE 28U
#define TASK_TAIL_SIZE (sizeof(struct stored_task) - TASK_HEAD_SIZE)

static_assert(offsetof(struct stored_task, comm) + 16 == TASK_HEAD_SIZE, "the format is fixed");

struct stored_clocks {
	u64 perf, monotonic, monotonic_raw, boottime, realtime, tai;
};

/* A number, once given, never changes.  A new type also needs a line in each function below. */
enum record_type {
	RECORD_POKES = 0,
	RECORD_REGION_ADD = 1,
	RECORD_REGION_DEL = 2,
	RECORD_LOST = 3,
	RECORD_RESYNCED = 4,
	RECORD_SYMBOLS = 5,
	RECORD_CLOCKS = 6,
	RECORD_VERIFIED = 7,
	RECORD_MARK = 8,
	RECORD_FINDING = 9,
	RECORD_THINNED = 10,
};

#define RECORD_TYPES (RECORD_THINNED + 1)

struct record_meaning {
	u8 event;    /* enum event_type */
	u8 contents; /* enum block_contents; 0 for a type from a later release */
};

static inline struct record_meaning meaning_of(unsigned int type)
{
	static const struct record_meaning meanings[RECORD_TYPES] = {
		[RECORD_POKES] = { EVENT_POKES, HOLDS_POKES },
		[RECORD_REGION_ADD] = { EVENT_REGION_ADD, HOLDS_REGIONS },
		[RECORD_REGION_DEL] = { EVENT_REGION_DEL, HOLDS_REGIONS },
		[RECORD_LOST] = { EVENT_LOST, HOLDS_TIMELINE },
		[RECORD_RESYNCED] = { EVENT_RESYNCED, HOLDS_TIMELINE },
		[RECORD_SYMBOLS] = { EVENT_SYMBOLS, HOLDS_SYMBOLS },
		[RECORD_CLOCKS] = { EVENT_CLOCK, HOLDS_TIMELINE },
		[RECORD_VERIFIED] = { EVENT_VERIFIED, HOLDS_TIMELINE },
		[RECORD_MARK] = { EVENT_MARK, HOLDS_OTHER },
		[RECORD_FINDING] = { EVENT_FINDING, HOLDS_TIMELINE },
		[RECORD_THINNED] = { EVENT_THINNED, HOLDS_TIMELINE },
	};

	return type < RECORD_TYPES ? meanings[type] : (struct record_meaning){};
}

static inline enum record_type record_type_of(enum event_type type)
{
	static const u8 types[EVENT_TYPES] = {
		[EVENT_POKES] = RECORD_POKES,
		[EVENT_REGION_ADD] = RECORD_REGION_ADD,
		[EVENT_REGION_DEL] = RECORD_REGION_DEL,
		[EVENT_LOST] = RECORD_LOST,
		[EVENT_RESYNCED] = RECORD_RESYNCED,
		[EVENT_SYMBOLS] = RECORD_SYMBOLS,
		[EVENT_CLOCK] = RECORD_CLOCKS,
		[EVENT_VERIFIED] = RECORD_VERIFIED,
		[EVENT_MARK] = RECORD_MARK,
		[EVENT_FINDING] = RECORD_FINDING,
		[EVENT_THINNED] = RECORD_THINNED,
	};

	return types[type];
}

static inline enum block_contents contents_of(enum event_type type)
{
	return meaning_of(record_type_of(type)).contents;
}

/*
 * A poke opens with a control byte.  For a site, that holds the length and how
 * the old and new bytes follow from those of the last site of that length.
 */
#define SITE_LEN_MAX   7U
#define SITE_OLD_SHIFT 3
#define SITE_NEW_SHIFT 5
#define SPAN_FRESH     0x00
#define SPAN_REWRITTEN 0x08

enum prediction {
	BYTES_LITERAL,
	BYTES_SAME,
	BYTES_SAME_REL32,
	BYTES_SAME_REL26
};

/* Bytes as a little-endian number. */
struct site {
	u64 addr, old, new;
};

static inline u64 site_mask(unsigned int len)
{
	return (UINT64_C(1) << 8 * len) - 1;
}

/* The branch @word, moved by @distance bytes and still aimed at its target. */
static inline u64 moved_rel32(u64 word, u64 distance, unsigned int len)
{
	return (word - (distance << 8 * (MAX(len, 4) - 4))) & site_mask(len);
}

static inline u64 moved_rel26(u64 word, u64 distance)
{
	const u64 field = (1U << 26) - 1;

	return (word & ~field) | ((word - (distance >> 2)) & field);
}

static inline u64 zigzag(u64 difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline u64 unzigzag(u64 value)
{
	return value >> 1 ^ -(value & 1);
}

static inline void stamp_raise(struct stamp *reach, const struct stamp *stamp)
{
	reach->seq = MAX(reach->seq, stamp->seq);
	reach->time = MAX(reach->time, stamp->time);
	reach->op = MAX(reach->op, stamp->op);
}

/* Of two points in one stream. */
static inline bool stamp_is_before(const struct stamp *a, const struct stamp *b)
{
	return a->seq < b->seq || a->time < b->time;
}

static inline bool stamp_is_same(const struct stamp *a, const struct stamp *b)
{
	return a->seq == b->seq && a->time == b->time;
}

static inline struct event stamped(enum event_type type, const struct stamp *stamp)
{
	return (struct event){
		.type = type, .seq = stamp->seq, .time = stamp->time, .op = stamp->op
	};
}

static inline u64 file_checksum(const void *header, size_t size)
{
	size_t start = offsetof(struct file_header, nonce);

	return XXH3_64bits((const u8 *)header + start, size - start);
}

static inline u32 payload_checksum(const void *payload, size_t size, u64 seed)
{
	return (u32)(XXH3_64bits(payload, size) ^ seed);
}

static inline u32 block_checksum(const struct block_header *header, u64 seed)
{
	return payload_checksum(header, offsetof(struct block_header, checksum), seed);
}

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <zstd.h>

#include "export/perfdata/files.h"
#include "export/perfdata/walk.h"

/* Holds the largest record, and stays in the processor's cache. */
#define BUFFER_SIZE (128U << 10)

struct buffer {
	size_t head, tail;
	u8 bytes[BUFFER_SIZE];
};

/* perf writes one frame that never ends, and records straddle its chunks. */
struct unpacker {
	ZSTD_DCtx *zstd;
	struct buffer buffer;
};

int fail_damaged(const char *name, const char *what, u64 offset)
{
	return fail(EBADMSG, "%s is damaged: %s at offset %" PRIu64, name, what, offset);
}

int fail_truncated(const char *name)
{
	return fail(ENODATA, "%s is truncated; copy it again, or record again", name);
}

/* The next record if all of it is there, else NULL; having made room for the rest. */
static const struct record *peek(struct buffer *buffer)
{
	const struct record *record = (const void *)(buffer->bytes + buffer->head);
	size_t left = buffer->tail - buffer->head;

	if (left >= sizeof(*record) && left >= record->size)
		return record;
	memmove(buffer->bytes, record, left);
	buffer->head = 0;
	buffer->tail = left;
	return NULL;
}

static int visit_unpacked(struct walk *walk, struct buffer *buffer)
{
	const struct record *record;
	int err = 0;

	while (!err && (record = peek(buffer))) {
		if (record->size < sizeof(*record))
			return fail_damaged(walk->name, "a bad compressed record", walk->at.offset);
		err = walk->visit(walk, record);
		buffer->head += record->size;
	}
	return err;
}

static int unpack(struct walk *walk, struct unpacker *unpacker, const struct record *record)
{
	ZSTD_inBuffer in = { record + 1, record->size - sizeof(*record), 0 };
	struct buffer *buffer = &unpacker->buffer;
	bool full = false;
	int err = 0;

	if (record->type == RECORD_COMPRESSED2) {
		if (in.size < sizeof(u64) || load64(in.src) > in.size - sizeof(u64))
			return fail_damaged(walk->name, "a bad chunk", walk->at.offset);
		in.size = sizeof(u64) + load64(in.src);
		in.pos = sizeof(u64);
	}
	if (!unpacker->zstd && !(unpacker->zstd = ZSTD_createDCtx()))
		return fail_memory();

	walk->unpacked = true;
	while (!err && (in.pos < in.size || full)) {
		ZSTD_outBuffer out = { buffer->bytes, BUFFER_SIZE, buffer->tail };

		if (ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &out, &in)))
			return fail_damaged(walk->name, "bad compressed data", walk->at.offset);
		full = out.pos == out.size;
		buffer->tail = out.pos;
		err = visit_unpacked(walk, buffer);
	}
	walk->unpacked = false;
	return err;
}

static u64 payload_size(const struct record *record)
{
	if (record->type == RECORD_AUXTRACE && record->size >= sizeof(*record) + sizeof(u64))
		return load64(record + 1);
	if (record->type == RECORD_TRACING_DATA && record->size >= sizeof(*record) + sizeof(u32))
		return load32(record + 1);
	return 0;
}

static int refill(const struct walk *walk, struct buffer *buffer, u64 offset, u64 end)
{
	size_t size = MIN(BUFFER_SIZE - buffer->tail, end - offset - buffer->tail);
	int err;

	if (!size)
		return fail_truncated(walk->name);
	err = read_at(walk->fd, buffer->bytes + buffer->tail, size, offset + buffer->tail);
	if (err)
		return fail_because(err, "cannot read %s", walk->name);
	buffer->tail += size;
	return 0;
}

static int walk_with(struct walk *walk, struct buffer *buffer, struct unpacker *unpacker)
{
	u64 offset = walk->range.offset, end = offset + walk->range.size;
	int err = 0;

	while (!err && offset < end) {
		const struct record *record = peek(buffer);
		u64 payload;

		if (!record) {
			err = refill(walk, buffer, offset, end);
			continue;
		}
		if (record->size < sizeof(*record))
			return fail_damaged(walk->name, "a record with no size", offset);
		payload = payload_size(record);
		if (payload > end - offset - record->size)
			return fail_truncated(walk->name);

		walk->at = (struct section){ offset, record->size + payload };
		if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2)
			err = unpack(walk, unpacker, record);
		else
			err = walk->visit(walk, record);
		offset += walk->at.size;
		buffer->head += MIN(walk->at.size, buffer->tail - buffer->head);
	}
	return err;
}

int walk_records(struct walk *walk)
{
	struct unpacker *unpacker = calloc(1, sizeof(*unpacker));
	struct buffer *buffer = calloc(1, sizeof(*buffer));
	int err = unpacker && buffer ? walk_with(walk, buffer, unpacker) : fail_memory();

	if (unpacker)
		ZSTD_freeDCtx(unpacker->zstd);
	free(unpacker);
	free(buffer);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "journal/segment.h"

#define READ_AHEAD (32U << 10)

/* Not mapped: a file that shrinks would kill the reader, and a large one would count as its own. */
struct segment {
	int fd;
	char *path;
	u64 seed;
	ZSTD_DCtx *zstd;

	struct block_header header;
	u64 next; /* where that block ends */

	u64 window_start;
	size_t window_size;
	u8 window[PAYLOAD_MAX + READ_AHEAD + PAYLOAD_SLACK];
	u8 unpacked[PAYLOAD_MAX + PAYLOAD_SLACK];
};

/* 1 with the @size bytes at @offset, 0 if the file ends before they do, or an error. */
static int fetch(struct segment *segment, u64 offset, size_t size, const u8 **bytes)
{
	*bytes = segment->window;
	if (offset < segment->window_start ||
	    offset + size > segment->window_start + segment->window_size) {
		ssize_t got = pread(segment->fd, segment->window, size + READ_AHEAD, (off_t)offset);

		segment->window_start = offset;
		segment->window_size = MAX(got, 0);
		if (got < 0)
			return fail_errno("cannot read %s", segment->path);
	}
	*bytes += offset - segment->window_start;
	return offset + size <= segment->window_start + segment->window_size;
}

static void get_identity(const struct file_header *header, struct identity *identity)
{
	memset(identity, 0, sizeof(*identity));
	identity->machine = header->machine;
	identity->page_size = header->page_size;
	identity->stext = header->stext;
	COPY_STRING(identity->release, header->release);
	COPY_STRING(identity->version, header->version_text);
	COPY_STRING(identity->hostname, header->hostname);
	COPY_STRING(identity->boot_id, header->boot_id);
	COPY_STRING(identity->build_id, header->build_id);
}

static int refuse_foreign(const struct segment *segment)
{
	if (!segment->window_size)
		return fail(EBADMSG, "%s is empty, so not a journal; 'textpoke record' makes one",
			    segment->path);
	if (segment->window_size >= 8 && !memcmp(segment->window, "PERFILE2", 8))
		return fail(
			EBADMSG,
			"%s is a perf recording, not a journal; 'textpoke merge -i' takes those",
			segment->path);
	return fail(EBADMSG, "%s is not a textpoke journal; 'textpoke record' makes one",
		    segment->path);
}

static int read_file_header(struct segment *segment, struct identity *identity)
{
	struct file_header header = {};
	const u8 *bytes;
	int err = fetch(segment, 0, FILE_HEADER_MAX, &bytes);
	size_t size = segment->window_size;

	if (err < 0)
		return err;
	memcpy(&header, bytes, MIN(size, sizeof(header)));
	if (!size || memcmp(header.magic, FILE_MAGIC, MIN(size, sizeof(header.magic))) != 0)
		return refuse_foreign(segment);
	if (header.version > FORMAT_VERSION)
		return fail(
			ENOTSUP,
			"%s is in journal format %u, and this textpoke reads up to %u; upgrade it",
			segment->path, header.version, FORMAT_VERSION);
	if (size < sizeof(header))
		return fail(EBADMSG, "%s is cut short within its header, and holds nothing",
			    segment->path);
	if (!header.version || header.size < sizeof(header) ||
	    header.size > MIN(size, FILE_HEADER_MAX) ||
	    header.checksum != file_checksum(bytes, header.size))
		return fail(EBADMSG, "the header of %s is damaged, so it cannot be read",
			    segment->path);
	get_identity(&header, identity);
	segment->seed = header.checksum;
	segment->next = header.size;
	return 0;
}

static int open_file(struct segment *segment)
{
	struct stat st;

	/* Opening a FIFO must not hang. */
	segment->fd = open(segment->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (segment->fd < 0 && errno == EACCES)
		return fail(EACCES,
			    "cannot open %s: %m; journals hold kernel addresses, so try sudo",
			    segment->path);
	if (segment->fd < 0 || fstat(segment->fd, &st))
		return fail_errno("cannot open %s", segment->path);
	if (!S_ISREG(st.st_mode))
		return fail(EBADMSG, "%s is not a regular file, so not a journal", segment->path);
	return 0;
}

int segment_open(struct segment **result, const char *path, struct identity *identity)
{
	struct segment *segment = malloc(sizeof(*segment));
	int err;

	if (!segment)
		return fail_memory();
	memset(segment, 0, offsetof(struct segment, window));
	segment->fd = -1;
	segment->path = strdup(path);
	segment->zstd = ZSTD_createDCtx();
	err = segment->path && segment->zstd ? open_file(segment) : fail_memory();
	if (!err)
		err = read_file_header(segment, identity);
	if (err)
		segment_close(segment);
	else
		*result = segment;
	return err;
}

void segment_close(struct segment *segment)
{
	if (!segment)
		return;
	if (segment->fd >= 0)
		close(segment->fd);
	ZSTD_freeDCtx(segment->zstd);
	free(segment->path);
	free(segment);
}

/* Its blocks would all fail our checksums, and so pass for nothing at all. */
static int refuse_second_journal(struct segment *segment, u64 offset)
{
	struct file_header header;
	const u8 *bytes;
	int found = fetch(segment, offset, sizeof(header), &bytes);

	if (found <= 0)
		return found;
	memcpy(&header, bytes, sizeof(header));
	if (header.size < sizeof(header) || header.size > FILE_HEADER_MAX)
		return 0;
	found = fetch(segment, offset, header.size, &bytes);
	if (found <= 0 || header.checksum != file_checksum(bytes, header.size))
		return MIN(found, 0);
	return fail(EILSEQ,
		    "%s is several journals joined together; split them, with 'head -c %" PRIu64
		    "' for the first and 'tail -c +%" PRIu64 "' for the rest",
		    segment->path, offset, offset + 1);
}

/* The first sound header at or after *@offset. */
static int find_header(struct segment *segment, u64 *offset, struct block_header *header)
{
	for (;; ++*offset) {
		const u8 *bytes;
		int found = fetch(segment, *offset, sizeof(*header), &bytes);

		if (found <= 0)
			return found;
		memcpy(header, bytes, sizeof(*header));
		if (header->magic == BLOCK_MAGIC && header->size <= PAYLOAD_MAX &&
		    header->checksum == block_checksum(header, segment->seed))
			return 1;
		if (memcmp(bytes, FILE_MAGIC, strlen(FILE_MAGIC)) != 0)
			continue;
		found = refuse_second_journal(segment, *offset);
		if (found)
			return found;
	}
}

static int file_reaches(struct segment *segment, u64 end)
{
	struct stat st;

	if (end <= segment->window_start + segment->window_size)
		return 1;
	if (fstat(segment->fd, &st))
		return fail_errno("cannot read %s", segment->path);
	return end <= (u64)st.st_size;
}

/* The window may end in part of a block that a writer, finding the disk full, has taken back. */
static void drop_partial_block(struct segment *segment)
{
	u64 at = segment->next - segment->window_start;
	struct block_header header;

	if (at > segment->window_size || segment->window_size - at < sizeof(header))
		return;
	memcpy(&header, segment->window + at, sizeof(header));
	if (segment->window_size - at - sizeof(header) < header.size)
		segment->window_size = 0;
}

int segment_next(struct segment *segment, struct block_header *header, bool *skipped)
{
	u64 offset = segment->next;
	int found;

	drop_partial_block(segment);
	found = find_header(segment, &offset, header);
	if (found > 0)
		found = file_reaches(segment, offset + sizeof(*header) + header->size);
	if (found <= 0) {
		segment->window_size = 0;
		return found;
	}
	*skipped = offset != segment->next;
	segment->header = *header;
	segment->next = offset + sizeof(*header) + header->size;
	return 1;
}

static int fail_damaged_block(const struct segment *segment)
{
	return fail(EBADMSG, "%s has a damaged block", segment->path);
}

static int fetch_payload(struct segment *segment, const u8 **bytes)
{
	const struct block_header *header = &segment->header;
	int found = fetch(segment, segment->next - header->size, header->size, bytes);

	if (found < 0)
		return found;
	if (!found ||
	    payload_checksum(*bytes, header->size, segment->seed) != header->payload_checksum)
		return fail_damaged_block(segment);
	return 0;
}

int segment_check(struct segment *segment)
{
	const u8 *bytes;

	return fetch_payload(segment, &bytes);
}

int segment_payload(struct segment *segment, const u8 **payload, size_t *size)
{
	int err = fetch_payload(segment, payload);

	*size = segment->header.size;
	if (err || !(segment->header.flags & BLOCK_ZSTD))
		return err;
	*size = ZSTD_decompressDCtx(segment->zstd, segment->unpacked, PAYLOAD_MAX, *payload, *size);
	*payload = segment->unpacked;
	return ZSTD_isError(*size) ? fail_damaged_block(segment) : 0;
}

u64 segment_offset(const struct segment *segment)
{
	return segment->next;
}

const char *segment_path(const struct segment *segment)
{
	return segment->path;
}

bool segment_has_writer(const struct segment *segment)
{
	struct flock lock = { .l_type = F_RDLCK };

	return !fcntl(segment->fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static void measure_block(struct extent *extent, const struct block_header *header, u64 end)
{
	u64 classic = header->flags & BLOCK_CLASSIC ? end - extent->size : 0;

	if (header->flags & BLOCK_BASELINE) {
		extent->baseline_size = end;
		extent->baseline_classic += classic;
	} else {
		extent->classic += classic;
	}
	extent->size = end;
	extent->reach = header->reach;
	extent->last_flags = header->flags;
}

int segment_measure(const char *path, struct extent *extent)
{
	struct block_header header;
	struct identity identity;
	struct segment *segment;
	bool skipped, first = true;
	int status = segment_open(&segment, path, &identity);

	*extent = (struct extent){};
	if (status)
		return status;
	*extent = (struct extent){ identity.stext, segment->seed, .size = segment->next };
	while (!status && (status = segment_next(segment, &header, &skipped)) > 0) {
		if (first)
			extent->start = header.reach;
		first = false;
		measure_block(extent, &header, segment->next);
		status = skipped ? fail_damaged_block(segment) : segment_check(segment);
	}
	segment_close(segment);
	return status;
}

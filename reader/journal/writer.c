// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <linux/random.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "journal/encoder.h"
#include "journal/io.h"
#include "journal/segment.h"
#include "journal/writer.h"

#define COMPRESS_MIN 96 /* bytes; below that, zstd's framing eats what it saves */
#define HUFFMAN_MIN  (16U << 10)

struct block {
	struct block_header header;
	u8 payload[ENCODED_MAX];
};

struct writer {
	int fd;
	char *path;
	u64 stext, seed;
	ZSTD_CCtx *zstd;
	bool thinned;

	/* As of the last block that was written. */
	u64 size, classic_size;
	struct stamp reach;
	bool began_in_gap;
	u64 dropped;

	/* Of the events gathered since. */
	bool in_gap, baseline, classic;
	u64 gathered; /* changes */
	struct encoder encoder;
	struct block plain, packed;
};

static int cut_back(struct writer *writer)
{
	if (ftruncate(writer->fd, (off_t)writer->size))
		return fail_errno("cannot cut %s back to its last block", writer->path);
	return 0;
}

static int append(struct writer *writer, const void *bytes, size_t size)
{
	struct stat st;
	int err;

	/* Whatever came after the hole would be written for nobody. */
	if (!fstat(writer->fd, &st) && (u64)st.st_size < writer->size)
		return fail(ESTALE, "%s was cut short while it was being written", writer->path);
	err = write_all_at(writer->fd, bytes, size, (off_t)writer->size);
	if (!err) {
		writer->size += size;
		return 0;
	}
	if (error_code(err) == ENOSPC || error_code(err) == EDQUOT)
		err = fail(error_code(err),
			   "cannot write %s: %s; free some space, or write elsewhere", writer->path,
			   error_text(err));
	else
		err = fail_because(err, "cannot write %s", writer->path);
	return cut_back(writer) ?: err;
}

static int write_file_header(struct writer *writer, const struct identity *identity)
{
	struct file_header header = {
		.version = FORMAT_VERSION,
		.size = sizeof(header),
		.stext = identity->stext,
		.page_size = identity->page_size,
		.machine = identity->machine,
	};

	/* It need only differ, and the daemon starts before there is entropy. */
	if (getrandom(&header.nonce, sizeof(header.nonce), GRND_INSECURE) < 0)
		return fail_errno("cannot get random bytes");
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	COPY_STRING(header.release, identity->release);
	COPY_STRING(header.version_text, identity->version);
	COPY_STRING(header.hostname, identity->hostname);
	COPY_STRING(header.boot_id, identity->boot_id);
	COPY_STRING(header.build_id, identity->build_id);
	header.checksum = file_checksum(&header, sizeof(header));
	writer->seed = header.checksum;
	writer->stext = identity->stext;
	return append(writer, &header, sizeof(header));
}

void writer_abandon(struct writer *writer)
{
	if (writer->fd >= 0)
		close(writer->fd);
	ZSTD_freeCCtx(writer->zstd);
	free(writer->path);
	munmap(writer, sizeof(*writer));
}

static int open_locked(struct writer **result, const char *path, int flags)
{
	/* Mapped, so that the parts of its buffers that are never used cost nothing. */
	struct writer *writer = mmap(NULL, sizeof(*writer), PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct flock lock = { .l_type = F_WRLCK };
	int err = 0;

	if (writer == MAP_FAILED)
		return fail_memory();
	writer->path = strdup(path);
	writer->zstd = ZSTD_createCCtx();
	writer->fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0600);
	if (writer->fd < 0)
		err = fail_errno("cannot %s %s", flags & O_CREAT ? "create" : "open", path);
	else if (fcntl(writer->fd, F_OFD_SETLK, &lock))
		err = fail_errno("cannot lock %s", path);
	else if (!writer->path || !writer->zstd)
		err = fail_memory();
	if (err)
		writer_abandon(writer);
	else
		*result = writer;
	return err;
}

int writer_open(struct writer **result, const char *path, const struct identity *identity)
{
	struct writer *writer;
	int err = open_locked(&writer, path, O_CREAT | O_EXCL);

	if (err)
		return err;
	err = write_file_header(writer, identity);
	if (err) {
		unlink(path);
		writer_abandon(writer);
		return err;
	}
	*result = writer;
	return 0;
}

int writer_resume(struct writer **result, const char *path, const struct extent *extent,
		  bool in_gap)
{
	struct writer *writer;
	int err = open_locked(&writer, path, 0);

	if (err)
		return err;
	writer->stext = extent->stext;
	writer->seed = extent->seed;
	writer->size = extent->size;
	writer->classic_size = extent->baseline_classic + extent->classic;
	writer->reach = extent->reach;
	writer->began_in_gap = writer->in_gap = in_gap;
	err = cut_back(writer);
	if (err)
		writer_abandon(writer);
	else
		*result = writer;
	return err;
}

/*
 * Level -1 leaves out Huffman coding, which takes a third of the time on code and saves a
 * tenth of the size.  On a small block, making and reading its table is most of the work.
 */
static int level_for(const struct block_header *header)
{
	bool code = header->flags & BLOCK_BASELINE && header->contents == HOLDS_POKES;

	return code || header->size < HUFFMAN_MIN ? -1 : 1;
}

/* Whichever of the two forms is smaller. */
static struct block *pack(struct writer *writer)
{
	struct block *plain = &writer->plain, *packed = &writer->packed;
	size_t size;

	if (plain->header.size < COMPRESS_MIN)
		return plain;
	size = ZSTD_compressCCtx(writer->zstd, packed->payload, plain->header.size - 1,
				 plain->payload, plain->header.size, level_for(&plain->header));
	if (ZSTD_isError(size))
		return plain;
	packed->header = plain->header;
	packed->header.flags |= BLOCK_ZSTD;
	packed->header.size = size;
	return packed;
}

static int write_block(struct writer *writer, u8 flags)
{
	struct block *block = &writer->plain;
	struct block_header *header = &block->header;
	int err;

	flags |= (writer->began_in_gap ? BLOCK_IN_GAP : 0) | (writer->classic ? BLOCK_CLASSIC : 0) |
		 (writer->thinned ? BLOCK_THINNED : 0);
	*header = (struct block_header){
		.magic = BLOCK_MAGIC,
		.flags = flags,
		.contents = writer->encoder.contents,
		.reach = writer->reach,
	};
	if (header->contents) {
		stamp_raise(&header->reach, &writer->encoder.reach);
		header->size = encoder_finish(&writer->encoder, &header->reach, block->payload);
	}
	block = pack(writer);
	header = &block->header;
	header->payload_checksum = payload_checksum(block->payload, header->size, writer->seed);
	header->checksum = block_checksum(header, writer->seed);
	err = append(writer, block, sizeof(*header) + header->size);
	writer->dropped += err ? writer->gathered : 0;
	writer->gathered = 0;
	writer->classic = false;
	if (err) {
		writer->in_gap = writer->began_in_gap;
		return err;
	}
	writer->began_in_gap = writer->in_gap;
	writer->reach = header->reach;
	if (flags & BLOCK_CLASSIC)
		writer->classic_size += sizeof(*header) + header->size;
	return 0;
}

int writer_flush(struct writer *writer, bool to_disk)
{
	int err = 0;

	if (writer->encoder.contents)
		err = write_block(writer, writer->baseline ? BLOCK_BASELINE : 0);
	if (!err && to_disk && fdatasync(writer->fd))
		err = fail_errno("cannot write %s", writer->path);
	return err;
}

/* A baseline keeps each kind of thing in blocks of its own, for readers that want only some. */
static bool fits(const struct writer *writer, const struct event *event)
{
	if (event->baseline != writer->baseline || encoder_size(&writer->encoder) >= BLOCK_FULL)
		return false;
	return !event->baseline || writer->encoder.contents == contents_of(event->type);
}

static ALWAYS_INLINE int put(struct writer *writer, const struct event *event, bool classic)
{
	size_t done = 0, left = event_changes_seen(event);
	int status;

	do {
		size_t before = done, taken;

		status = fits(writer, event) ? 0 : writer_flush(writer, false);
		if (status) {
			writer->dropped += left;
			return status;
		}
		writer->baseline = event->baseline;
		writer->classic |= classic;
		status = encoder_add(&writer->encoder, event, writer->stext, &done);
		taken = status > 0 ? MIN(left, done - before) : left;
		writer->gathered += taken;
		left -= taken;
	} while (status > 0);

	if (event->type == EVENT_LOST || event->type == EVENT_RESYNCED)
		writer->in_gap = event->type == EVENT_LOST;
	return status;
}

int writer_put(struct writer *writer, const struct event *event)
{
	return put(writer, event, false);
}

int writer_put_classic(struct writer *writer, const struct event *event)
{
	return put(writer, event, true);
}

void writer_set_thinned(struct writer *writer, bool thinned)
{
	writer->thinned = thinned;
}

int writer_sink(const struct event *event, void *writer)
{
	return writer_put(writer, event);
}

u64 writer_take_dropped(struct writer *writer)
{
	u64 dropped = writer->dropped;

	writer->dropped = 0;
	return dropped;
}

u64 writer_size(const struct writer *writer)
{
	return writer->size;
}

u64 writer_classic_size(const struct writer *writer)
{
	return writer->classic_size;
}

u64 writer_time(const struct writer *writer)
{
	return writer->reach.time;
}

int writer_fd(const struct writer *writer)
{
	return writer->fd;
}

const char *writer_path(const struct writer *writer)
{
	return writer->path;
}

int writer_rename(struct writer *writer, const char *path)
{
	char *copy = strdup(path);

	if (!copy)
		return fail_memory();
	/* Some file systems, such as NFS, cannot promise to replace nothing. */
	if (renameat2(AT_FDCWD, writer->path, AT_FDCWD, path, RENAME_NOREPLACE) &&
	    (errno != EINVAL || rename(writer->path, path))) {
		free(copy);
		return fail_errno("cannot create %s", path);
	}
	free(writer->path);
	writer->path = copy;
	return 0;
}

int writer_close(struct writer *writer)
{
	int err;

	if (!writer)
		return 0;
	err = writer_flush(writer, false) ?: write_block(writer, BLOCK_LAST);
	if (close(writer->fd) && !err)
		err = fail_errno("cannot write %s", writer->path);
	writer->fd = -1;
	writer_abandon(writer);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "export/perfdata/files.h"
#include "export/perfdata/output.h"
#include "journal/io.h"

/* Copies a range of the recording, with the edits that fall in it. */
static int copy_input(const struct additions *additions, u64 offset, u64 end, int fd)
{
	int in = fileno(additions->recording->file);

	vector_for_each(edit, &additions->edits) {
		int err;

		if (edit->offset < offset || edit->offset >= end)
			continue;
		err = copy_range(in, offset, edit->offset - offset, fd) ?:
			      write_all(fd, &edit->value, edit->size);
		if (err)
			return err;
		offset = edit->offset + edit->size;
	}
	return copy_range(in, offset, end - offset, fd);
}

static int write_spliced(const struct additions *additions, u64 offset, u64 end, int fd)
{
	vector_for_each(insertion, &additions->insertions) {
		int err = copy_input(additions, offset, insertion->offset, fd) ?:
				  copy_range(fileno(additions->file), insertion->records.offset,
					     insertion->records.size, fd);

		if (err)
			return err;
		offset = insertion->offset;
	}
	return copy_input(additions, offset, end, fd);
}

/* Where the recording's byte at @offset ends up.  Quick if @progress's offsets only grow. */
struct progress {
	size_t passed;
	u64 shift;
};

static u64 moved(const struct additions *additions, struct progress *progress, u64 offset)
{
	const struct insertion *insertions = additions->insertions.items;

	if (progress->passed && insertions[progress->passed - 1].offset > offset)
		*progress = (struct progress){};
	for (; progress->passed < additions->insertions.count &&
	       insertions[progress->passed].offset <= offset;
	     progress->passed++)
		progress->shift += insertions[progress->passed].records.size;
	return offset + progress->shift;
}

/* With a stale index, perf finds no trace at an entry's offset, and may say nothing. */
static int mend_aux_index(const struct additions *additions, int fd)
{
	struct section index = additions->recording->features[FEATURE_AUXTRACE], *entries;
	struct progress progress = {};
	u8 *bytes;
	int err;

	if (index.size < sizeof(u64))
		return 0;
	err = recording_read(additions->recording, index, &bytes);
	if (!err) {
		entries = (void *)(bytes + sizeof(u64));
		for (u64 i = 0; i < (index.size - sizeof(u64)) / sizeof(*entries); i++)
			entries[i].offset = moved(additions, &progress, entries[i].offset);
		err = write_all_at(fd, bytes, index.size,
				   moved(additions, &progress, index.offset));
	}
	free(bytes);
	return err;
}

/* Each event says where its ids are, which may be after the data. */
static int mend_attrs(const struct additions *additions, struct perf_header *header, int fd)
{
	struct progress progress = {};
	u8 *attrs;
	int err = recording_read(additions->recording, header->attrs, &attrs);

	if (err)
		goto out;
	for (u64 end = header->attr_size; end <= header->attrs.size; end += header->attr_size) {
		struct section *ids = (void *)(attrs + end - sizeof(*ids));

		if (ids->size)
			ids->offset = moved(additions, &progress, ids->offset);
	}
	header->attrs.offset = moved(additions, &progress, header->attrs.offset);
	err = write_all_at(fd, attrs, header->attrs.size, header->attrs.offset);
out:
	free(attrs);
	return err;
}

static int write_file(const struct additions *additions, int fd)
{
	const struct recording *recording = additions->recording;
	struct perf_header header = recording->header;
	struct section table[FEATURES];
	struct progress progress = {};
	size_t count = 0;
	int err;

	/* Only a hint, with which ext4 writes a sixth faster. */
	(void)!fallocate(fd, 0, 0, recording->size + additions->size);
	err = write_spliced(additions, 0, recording->size, fd);
	if (err || recording->is_pipe)
		return err;
	header.data.size += additions->size;
	for (unsigned int feature = 0; feature < FEATURES; feature++) {
		if (has_feature(&header, feature)) {
			table[count] = recording->features[feature];
			table[count].offset = moved(additions, &progress, table[count].offset);
			count++;
		}
	}
	err = mend_attrs(additions, &header, fd) ?: write_all_at(fd, &header, sizeof(header), 0);
	if (err)
		return err;
	err = write_all_at(fd, table, count * sizeof(*table),
			   header.data.offset + header.data.size);
	if (err)
		return err;
	return mend_aux_index(additions, fd);
}

/* A record whose body is @head, then a section of the recording. */
static int stream_record(const struct recording *recording, u32 type, const void *head, size_t size,
			 struct section rest, int fd)
{
	struct record record = { type, 0, sizeof(record) + size + rest.size };
	int err;

	if (sizeof(record) + size + rest.size > RECORD_MAX)
		return -E2BIG;
	err = write_all(fd, &record, sizeof(record)) ?: write_all(fd, head, size);
	if (err)
		return err;
	return copy_range(fileno(recording->file), rest.offset, rest.size, fd);
}

static int stream_attrs(const struct recording *recording, int fd)
{
	const struct perf_header *header = &recording->header;
	u32 size = header->attr_size - sizeof(struct section);
	u8 *attrs;
	int err = recording_read(recording, header->attrs, &attrs);

	for (u64 i = 0; !err && i < header->attrs.size / header->attr_size; i++) {
		u8 *attr = attrs + i * header->attr_size;

		memcpy(attr + offsetof(struct perf_event_attr, size), &size, sizeof(size));
		err = stream_record(recording, RECORD_ATTR, attr, size,
				    *(const struct section *)(attr + size), fd);
	}
	free(attrs);
	return err;
}

static int stream_tracing_data(const struct recording *recording, struct section data, int fd)
{
	const u32 head[2] = { roundup(data.size, sizeof(u64)) };
	const u64 zeros = 0;
	int err;

	err = stream_record(recording, RECORD_TRACING_DATA, head, sizeof(head), (struct section){},
			    fd);
	if (err)
		return err;
	return copy_range(fileno(recording->file), data.offset, data.size, fd) ?:
		       write_all(fd, &zeros, -data.size % sizeof(u64));
}

/*
 * perf names the events of a pipe before it has read their descriptions, so
 * each name must come again in an update.  A description is the attribute, the
 * number of ids, the size of the name, the name and the ids.
 */
static int stream_names(const struct recording *recording, int fd)
{
	struct section all = recording->features[FEATURE_EVENT_DESC];
	const size_t counts = 2 * sizeof(u32);
	u8 *bytes;
	int err = recording_read(recording, all, &bytes);

	for (u64 at = counts; !err && at < all.size;) {
		u64 name = at + load32(bytes + sizeof(u32)) + counts, ids;

		if (name > all.size)
			break;
		ids = name + load32(bytes + name - sizeof(u32));
		at = ids + sizeof(u64) * load32(bytes + name - counts);
		if (ids < at && at <= all.size)
			err = stream_record(recording, RECORD_EVENT_UPDATE,
					    (u64[]){ EVENT_UPDATE_NAME, load64(bytes + ids) },
					    2 * sizeof(u64),
					    (struct section){ all.offset + name, ids - name }, fd);
	}
	free(bytes);
	return err;
}

/* Without them, perf would take any file of the right name for the one that ran. */
static int stream_build_ids(const struct recording *recording, struct section all, int fd)
{
	u8 *bytes;
	int err = recording_read(recording, all, &bytes);

	for (u64 at = 0; !err && at + sizeof(struct build_id_record) < all.size;) {
		struct record *record = (void *)(bytes + at);

		if (record->size <= sizeof(struct build_id_record) || record->size > all.size - at)
			break;
		record->type = RECORD_BUILD_ID;
		err = write_all(fd, record, record->size);
		at += record->size;
	}
	free(bytes);
	return err;
}

/* The features that perf itself sends down a pipe, as far as a record holds them. */
static int stream_feature(const struct recording *recording, u64 feature, int fd)
{
	struct section data = recording->features[feature];

	switch (feature) {
	case FEATURE_TRACING_DATA:
		return stream_tracing_data(recording, data, fd);
	case FEATURE_BUILD_ID:
		return stream_build_ids(recording, data, fd);
	case FEATURE_BRANCH_STACK:
	case FEATURE_AUXTRACE:
	case FEATURE_STAT:
	case FEATURE_CACHE:
	case FEATURE_DIR_FORMAT:
	case FEATURE_BPF_BTF:
	case FEATURE_HYBRID_TOPOLOGY:
		return 0;
	}
	if (!data.size || data.size > RECORD_MAX - sizeof(struct record) - sizeof(feature))
		return 0;
	return stream_record(recording, RECORD_FEATURE, &feature, sizeof(feature), data, fd);
}

static int write_stream(const struct additions *additions, int fd)
{
	const struct recording *recording = additions->recording;
	const u64 header[] = { PERF_MAGIC, PIPE_HEADER_SIZE };
	struct section data = recording->header.data;
	int err = write_all(fd, header, sizeof(header));

	if (!err && !recording->is_pipe)
		err = stream_attrs(recording, fd);
	for (unsigned int feature = 1; !err && feature < FEATURES; feature++)
		if (has_feature(&recording->header, feature))
			err = stream_feature(recording, feature, fd);
	if (!err)
		err = stream_names(recording, fd);
	if (err)
		return err;
	return write_spliced(additions, data.offset, data.offset + data.size, fd);
}

int output_stream(const struct additions *additions, int fd, const char *name)
{
	int err;

	if (additions->recording->is_directory)
		return fail(EISDIR, "%s is a directory, which a pipe cannot carry; name an output",
			    additions->recording->name);
	err = write_stream(additions, fd);
	return err ? fail_because(err, "cannot write %s", name) : 0;
}

static int write_and_close(const struct additions *additions, int fd)
{
	int err = write_file(additions, fd);

	if (close(fd) && !err)
		err = fail_plain();
	return err;
}

static int write_directory(const struct additions *additions, const char *dir)
{
	char path[PATH_MAX + sizeof("/data")];
	int fd;

	snprintf(path, sizeof(path), "%s/data", dir);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_plain();
	return write_and_close(additions, fd) ?: copy_tree(additions->recording->name, dir, "data");
}

int output_draft(const struct additions *additions, const char *path, bool whole,
		 char draft[PATH_MAX])
{
	int fd, err;

	snprintf(draft, PATH_MAX, "%s-XXXXXX", path);
	if (whole && additions->recording->is_directory) {
		if (!mkdtemp(draft))
			return fail_errno("cannot create %s", path);
		err = write_directory(additions, draft);
	} else {
		fd = mkostemp(draft, O_CLOEXEC);
		if (fd < 0)
			return fail_errno("cannot create %s", path);
		err = write_and_close(additions, fd);
	}
	if (!err)
		return 0;
	remove_tree(draft);
	return fail_because(err, "cannot write %s", path);
}

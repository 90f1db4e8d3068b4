// SPDX-License-Identifier: GPL-2.0-only
/* Opens a recording in any of its forms, and reads what surrounds the records. */
#include <byteswap.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/perfdata/files.h"
#include "export/perfdata/recording.h"
#include "export/perfdata/survey.h"
#include "export/perfdata/walk.h"

#define SECTION_MAX (1U << 30)
#define ATTR_MAX    4096

/* How far _stext may lie past _text.  Two boots differ by 2 MB or more, if at all. */
#define HEAD_TEXT_MAX (1U << 20)

static bool is_within(const struct recording *recording, struct section section)
{
	return section.offset <= recording->size &&
	       section.size <= recording->size - section.offset;
}

static int read_section(const struct recording *recording, struct section section, void *bytes)
{
	int err = read_at(fileno(recording->file), bytes, section.size, section.offset);

	return err ? fail_because(err, "cannot read %s", recording->name) : 0;
}

int recording_read(const struct recording *recording, struct section section, u8 **bytes)
{
	*bytes = NULL;
	if (!is_within(recording, section))
		return fail_truncated(recording->name);
	if (section.size > SECTION_MAX)
		return fail_damaged(recording->name, "a section of over 1 GB", section.offset);
	*bytes = malloc(section.size + 1);
	if (!*bytes)
		return fail_memory();
	return read_section(recording, section, *bytes);
}

static int read_header(struct recording *recording)
{
	struct perf_header *header = &recording->header;
	const char *name = recording->name;
	struct section start = { 0, MIN(recording->size, sizeof(*header)) };
	int err = read_section(recording, start, header);

	if (err)
		return err;
	if (header->magic == bswap_64(PERF_MAGIC))
		return fail(ENOTSUP, "%s is big-endian, and textpoke runs on no such machine",
			    name);
	if (!recording->size)
		return fail(ENODATA, "%s is empty: perf did not record", name);
	if (header->magic != PERF_MAGIC)
		return fail(EINVAL, "%s is not a perf recording", name);

	recording->is_pipe =
		header->size == PIPE_HEADER_SIZE && recording->size >= PIPE_HEADER_SIZE;
	if (recording->is_pipe) {
		memset(&header->attr_size, 0, sizeof(*header) - PIPE_HEADER_SIZE);
		header->data = (struct section){ header->size, recording->size - header->size };
		return 0;
	}
	if (recording->size < sizeof(*header) || !is_within(recording, header->data))
		return fail_truncated(name);
	if (!header->data.size)
		return fail(ENODATA, "%s is unfinished: perf is still recording, or was killed",
			    name);
	if (header->size != sizeof(*header) || header->data.offset < sizeof(*header) ||
	    header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct section) ||
	    header->attr_size > ATTR_MAX)
		return fail_damaged(name, "a bad header", 0);
	return 0;
}

/* "perf inject" puts the events after the data if it reads a pipe, and "perf record" before. */
static int read_outside_data(const struct recording *recording, struct section section, u8 **bytes)
{
	const struct section *data = &recording->header.data;
	int err = recording_read(recording, section, bytes);

	if (!err && section.size && section.offset + section.size > data->offset &&
	    section.offset < data->offset + data->size)
		return fail_damaged(recording->name, "events among the data", section.offset);
	return err;
}

static int read_attrs(struct recording *recording)
{
	const struct perf_header *header = &recording->header;
	size_t size = header->attr_size - sizeof(struct section);
	u64 all_ids = 0;
	u8 *attrs, *ids;
	int err = read_outside_data(recording, header->attrs, &attrs);

	for (u64 i = 0; !err && i < header->attrs.size / header->attr_size; i++) {
		const u8 *attr = attrs + i * header->attr_size;
		const struct section *where = (const void *)(attr + size);

		err = read_outside_data(recording, *where, &ids);
		all_ids += where->size;
		if (!err && all_ids > recording->size - header->data.size)
			err = fail_damaged(recording->name, "too many ids", where->offset);
		if (!err)
			err = layout_add(&recording->layout, attr, size, ids, where->size / 8);
		free(ids);
	}
	free(attrs);
	return err;
}

static int read_feature(struct recording *recording, unsigned int feature, u64 entry)
{
	struct section *section = &recording->features[feature];
	u8 *data;
	int err;

	if (read_at(fileno(recording->file), section, sizeof(*section), entry) ||
	    !is_within(recording, *section))
		return fail_truncated(recording->name);
	if (feature != FEATURE_BUILD_ID && feature != FEATURE_HOSTNAME &&
	    feature != FEATURE_OSRELEASE && feature != FEATURE_BPF_PROG_INFO)
		return 0;
	err = recording_read(recording, *section, &data);
	if (!err)
		err = survey_feature(recording, feature, data, *section);
	free(data);
	return err;
}

static int read_features(struct recording *recording)
{
	u64 entry = recording->header.data.offset + recording->header.data.size;
	int err = 0;

	for (unsigned int feature = 0; !err && feature < FEATURES; feature++) {
		if (has_feature(&recording->header, feature)) {
			err = read_feature(recording, feature, entry);
			entry += sizeof(struct section);
		}
	}
	return err;
}

/* With --threads, each thread writes bare records to a file of its own. */
static int walk_thread(const struct recording *recording, const char *entry, struct walk walk)
{
	char name[PATH_MAX + NAME_MAX + 1];
	struct stat st;
	int err = 0;

	snprintf(name, sizeof(name), "%s/%s", recording->name, entry);
	walk.name = name;
	walk.fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (walk.fd < 0)
		return fail_errno("cannot open %s", name);
	if (!fstat(walk.fd, &st) && S_ISREG(st.st_mode)) {
		walk.range = (struct section){ 0, st.st_size };
		err = walk_records(&walk);
	}
	close(walk.fd);
	return err;
}

int recording_walk(const struct recording *recording, struct walk *walk)
{
	const struct dirent *entry;
	DIR *dir;
	int err;

	walk->fd = fileno(recording->file);
	walk->name = recording->name;
	walk->range = recording->header.data;
	err = walk_records(walk);
	if (err || !recording->is_directory)
		return err;
	dir = opendir(recording->name);
	if (!dir)
		return fail_errno("cannot open %s", recording->name);
	while (!err && (entry = readdir(dir)))
		if (!strncmp(entry->d_name, "data.", 5))
			err = walk_thread(recording, entry->d_name, *walk);
	closedir(dir);
	return err;
}

static bool has_kcore(const struct recording *recording)
{
	char path[PATH_MAX + sizeof("/kcore_dir")];

	snprintf(path, sizeof(path), "%s/kcore_dir", recording->name);
	return recording->is_directory && !access(path, F_OK);
}

static int survey(struct recording *recording)
{
	int fd = fileno(recording->file), err;
	struct stat st;

	if (fstat(fd, &st))
		return fail_errno("cannot read %s", recording->name);
	recording->size = st.st_size;
	recording->modified = st.st_mtim.tv_sec * NSEC_PER_SEC + st.st_mtim.tv_nsec;
	err = read_header(recording);
	if (!err && !recording->is_pipe)
		err = read_attrs(recording) ?: read_features(recording);
	if (!err)
		err = survey_records(recording);
	if (err)
		return err;
	if (!recording->layout.events.count)
		return fail(ENODATA, "%s is unfinished: it describes no event", recording->name);
	if (!layout_is_timed(&recording->layout))
		return fail(
			ENOTSUP,
			"%s has no timestamps, so changes cannot be placed in it; record with -T",
			recording->name);
	recording->has_kcore = has_kcore(recording);
	return 0;
}

static int create(struct recording **result, FILE *file, const char *name, bool is_directory)
{
	struct recording *recording = calloc(1, sizeof(*recording));
	int err;

	if (!recording) {
		fclose(file);
		return fail_memory();
	}
	snprintf(recording->name, sizeof(recording->name), "%s", name);
	recording->file = file;
	recording->is_directory = is_directory;
	err = survey(recording);
	if (err) {
		recording_close(recording);
		return err;
	}
	*result = recording;
	return 0;
}

int recording_adopt(struct recording **recording, FILE *file, const char *name)
{
	return create(recording, file, name, false);
}

/* What to add at the start depends on what comes later, so a stream is read twice. */
static int open_stream(struct recording **recording, int fd, const char *name)
{
	FILE *copy;
	int err = scratch_file(&copy);

	if (err)
		return err;
	err = copy_stream(fd, fileno(copy));
	if (err) {
		fclose(copy);
		return fail_because(err, "cannot copy %s to a temporary file (set TMPDIR)", name);
	}
	return recording_adopt(recording, copy, name);
}

int recording_open(struct recording **recording, const char *path)
{
	char data[PATH_MAX + sizeof("/data")];
	struct stat st;
	FILE *file;
	int err;

	if (!strcmp(path, "-"))
		return open_stream(recording, STDIN_FILENO, "the standard input");
	if (stat(path, &st))
		return fail_errno("cannot open %s", path);
	snprintf(data, sizeof(data), "%s%s", path, S_ISDIR(st.st_mode) ? "/data" : "");
	file = fopen(data, "re");
	if (!file)
		return fail_errno("cannot open %s", data);
	if (!S_ISFIFO(st.st_mode))
		return create(recording, file, path, S_ISDIR(st.st_mode));
	err = open_stream(recording, fileno(file), path);
	fclose(file);
	return err;
}

void recording_close(struct recording *recording)
{
	if (!recording)
		return;
	fclose(recording->file);
	free(recording->layout.events.items);
	free(recording->layout.ids.items);
	vector_for_each(module, &recording->modules)
		free(module->name);
	free(recording->modules.items);
	free(recording->suffixes.items);
	free(recording->rounds.items);
	free(recording->ksymbols.items);
	free(recording->given.items);
	free(recording->given_bytes.items);
	free(recording->programs.items);
	free(recording);
}

static int match_text(const struct recording *recording, const char *other, const char *what,
		      const char *recorded, const char *journal)
{
	if (!*recorded || !*journal || !strcmp(recorded, journal))
		return 0;
	return fail(EXDEV, "the journal is from another %s: its %s is %s, and that of %s is %s",
		    other, what, journal, recording->name, recorded);
}

int recording_match(const struct recording *recording, const struct identity *identity)
{
	const struct origin *origin = &recording->origin;
	int err = 0;

	/* A machine may be renamed while it runs, so the name counts only for want of better. */
	if (!origin->text)
		err = match_text(recording, "machine", "host name", origin->hostname,
				 identity->hostname);
	if (!err)
		err = match_text(recording, "kernel", "release", origin->release,
				 identity->release);
	if (!err)
		err = match_text(recording, "kernel", "build id", origin->build_id,
				 identity->build_id);
	if (err || !origin->text || identity->stext - origin->text < HEAD_TEXT_MAX)
		return err;
	return match_text(recording, "machine", "host name", origin->hostname, identity->hostname) ?:
		       fail(EXDEV,
			    "the journal is from another boot: its kernel address is %#" PRIx64
			    ", and that of %s is %#" PRIx64,
			    identity->stext, recording->name, origin->text);
}

bool recording_is_renamed(const struct recording *recording, const struct identity *identity)
{
	const char *recorded = recording->origin.hostname;

	return *recorded && *identity->hostname && strcmp(recorded, identity->hostname) != 0;
}

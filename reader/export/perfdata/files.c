// SPDX-License-Identifier: GPL-2.0-only
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/perfdata/files.h"
#include "journal/io.h"

int scratch_file(FILE **file)
{
	const char *dir = getenv("TMPDIR") ?: "/var/tmp";
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/textpoke.XXXXXX", dir);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return fail_errno("cannot make a temporary file in %s (set TMPDIR)", dir);
	unlink(path);
	*file = fdopen(fd, "w+");
	if (!*file) {
		close(fd);
		return fail_memory();
	}
	return 0;
}

int read_at(int fd, void *bytes, size_t len, u64 offset)
{
	ssize_t got = pread(fd, bytes, len, offset);

	if (got < 0)
		return fail_plain();
	return (size_t)got < len ? -ENODATA : 0;
}

/* On a range that shifts, as ours do, copy_file_range() takes almost half as long again. */
int copy_range(int from, u64 offset, u64 len, int to)
{
	size_t size = FILE_CHUNK - (u64)lseek(to, 0, SEEK_CUR) % FILE_CHUNK;
	u8 chunk[FILE_CHUNK];

	for (; len; offset += size, len -= size, size = FILE_CHUNK) {
		int err;

		size = MIN(size, len);
		err = read_at(from, chunk, size, offset) ?: write_all(to, chunk, size);
		if (err)
			return err;
	}
	return 0;
}

int copy_stream(int from, int to)
{
	u8 chunk[FILE_CHUNK];
	ssize_t got;

	while ((got = read(from, chunk, sizeof(chunk))) > 0) {
		int err = write_all(to, chunk, got);

		if (err)
			return err;
	}
	return got ? fail_plain() : 0;
}

static int copy_file(const char *from, const char *to, u64 size)
{
	int in = open(from, O_RDONLY | O_CLOEXEC), out, err = 0;

	if (in < 0)
		return fail_plain();
	out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (out < 0) {
		err = fail_plain();
		goto close_in;
	}
	/* Some file systems can share the blocks. */
	if (ioctl(out, FICLONE, in))
		err = copy_range(in, 0, size, out);
	if (close(out) && !err)
		err = fail_plain();
close_in:
	close(in);
	return err;
}

static int copy_entry(const char *from_dir, const char *to_dir, const char *name)
{
	char from[PATH_MAX], to[PATH_MAX];
	struct stat st;

	if (snprintf(from, sizeof(from), "%s/%s", from_dir, name) >= PATH_MAX ||
	    snprintf(to, sizeof(to), "%s/%s", to_dir, name) >= PATH_MAX)
		return -ENAMETOOLONG;
	if (stat(from, &st))
		return fail_plain();
	if (S_ISDIR(st.st_mode))
		return mkdir(to, 0700) ? fail_plain() : copy_tree(from, to, "");
	return S_ISREG(st.st_mode) ? copy_file(from, to, st.st_size) : 0;
}

/* Only perf's own entries: a user may keep anything beside them, the output included. */
static bool is_of_perf(const char *name)
{
	return !strcmp(name, "data") || !strncmp(name, "data.", 5) || !strcmp(name, "kcore") ||
	       !strncmp(name, "kcore_dir", 9) || !strcmp(name, "kallsyms") ||
	       !strcmp(name, "modules");
}

int copy_tree(const char *from, const char *to, const char *except)
{
	struct dirent **entries;
	int count = scandir(from, &entries, NULL, NULL), err = 0;

	if (count < 0)
		return fail_plain();
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!err && is_of_perf(name) && strcmp(name, except) != 0)
			err = copy_entry(from, to, name);
		free(entries[i]);
	}
	free(entries);
	return err;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *ftw)
{
	return ftw->level && !is_of_perf(path + ftw->base) ? 0 : remove(path);
}

int remove_tree(const char *path)
{
	return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS) ? fail_plain() : 0;
}

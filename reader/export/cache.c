// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/cache.h"

/* The files are in DIR/textpoke/ID/, and DIR/.build-id has a link to each, as perf's have. */
#define OWN_DIR "textpoke"

/* Takes "dir = PATH" from the section [buildid]. */
static void read_config(const char *path, char dir[PATH_MAX])
{
	char line[PATH_MAX], word[PATH_MAX];
	FILE *file = fopen(path, "re");
	bool in_section = false;

	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, " [%4095[^]]", word) == 1)
			in_section = !strcasecmp(word, "buildid");
		else if (in_section && (sscanf(line, " dir = \"%4095[^\"]", word) == 1 ||
					sscanf(line, " dir = %4095[^#;\n]", word) == 1))
			snprintf(dir, PATH_MAX, "%s", word);
	}
	fclose(file);
	for (size_t len = strlen(dir); len && strchr(" \t", dir[len - 1]);)
		dir[--len] = '\0';
}

bool cache_find(char dir[PATH_MAX])
{
	const char *only = getenv("PERF_CONFIG"), *home = getenv("HOME");
	char path[PATH_MAX];

	snprintf(dir, PATH_MAX, "%s/.debug", home ?: ".");
	if (only) {
		read_config(only, dir);
	} else {
		read_config("/etc/perfconfig", dir);
		snprintf(path, sizeof(path), "%s/.perfconfig", home ?: "");
		read_config(path, dir);
	}
	return strcmp(dir, "/dev/null") != 0;
}

static int make_path(char path[PATH_MAX], const char *format, ...) PRINTF_LIKE(2, 3);
static int make_path(char path[PATH_MAX], const char *format, ...)
{
	va_list args;
	int len;

	va_start(args, format);
	len = vsnprintf(path, PATH_MAX, format, args);
	va_end(args);
	return len < PATH_MAX ? 0 : -ENAMETOOLONG;
}

static int link_path(const char *dir, const char *id, char path[PATH_MAX])
{
	return make_path(path, "%s/.build-id/%.2s/%s", dir, id, id + 2);
}

/* A link leads to the file, or to a directory with "elf" in it. */
bool cache_has(const char *dir, const char *id, char path[PATH_MAX])
{
	char link[PATH_MAX];
	struct stat st;

	if (strlen(id) <= 2 || link_path(dir, id, link) || stat(link, &st))
		return false;
	return !make_path(path, "%s%s", link, S_ISDIR(st.st_mode) ? "/elf" : "") &&
	       !access(path, R_OK);
}

static int make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		int err;

		*slash = '\0';
		err = mkdir(path, 0700) && errno != EEXIST ? fail_plain() : 0;
		*slash = '/';
		if (err)
			return err;
	}
	return 0;
}

/* Under another name first, since a file that exists is taken to be whole. */
static int write_file(char *path, const struct state *state, const struct identity *identity,
		      const struct image_options *options)
{
	char draft[PATH_MAX];
	int fd, err = make_parents(path) ?: make_path(draft, "%s-XXXXXX", path);

	if (err)
		return err;
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return fail_plain();
	err = image_write(state, identity, options, fd);
	if (close(fd) && !err)
		err = fail_plain();
	if (!err && rename(draft, path))
		err = fail_plain();
	if (err)
		unlink(draft);
	return err;
}

static int put(const char *dir, const char *name, const struct state *state,
	       const struct identity *identity, const struct image_options *options,
	       char path[PATH_MAX])
{
	char link[PATH_MAX], target[PATH_MAX], absolute[PATH_MAX];
	const char *id = options->build_id;
	int err = link_path(dir, id, link) ?: make_parents(link);

	if (err)
		return err;
	if (!realpath(dir, absolute))
		return fail_plain();
	err = make_path(path, "%s/" OWN_DIR "/%s/%s", absolute, id, name) ?:
		      make_path(target, "../../" OWN_DIR "/%s/%s", id, name);
	if (!err && access(path, R_OK))
		err = write_file(path, state, identity, options);
	if (!err && symlink(target, link) && errno != EEXIST)
		err = fail_plain();
	return err;
}

int cache_put(const char *dir, const char *name, const struct state *state,
	      const struct identity *identity, const struct image_options *options,
	      char path[PATH_MAX])
{
	int err = put(dir, name, state, identity, options, path);

	return err ? fail_because(err, "cannot write in perf's cache, %s", dir) : 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "journal/journal.h"

const struct command *current_command;

static void vnote(const char *format, va_list args)
{
	fflush(stdout);
	fputs("textpoke: ", stderr);
	vfprintf(stderr, format, args);
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vnote(format, args);
	va_end(args);
	fputc('\n', stderr);
}

int report_failure(int err)
{
	note("%s", error_text(err));
	return EXIT_ERROR;
}

int usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vnote(format, args);
	va_end(args);
	fprintf(stderr, "; see 'textpoke %s --help'\n", current_command->name);
	return EXIT_ERROR;
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	bool in_order = letters[0] == '+';
	char all[64];
	int option;

	snprintf(all, sizeof(all), "%s:h%s", in_order ? "+" : "", letters + in_order);
	option = getopt_long(argc, argv, all, options, NULL);
	if (option == 'h') {
		fputs(current_command->help, stdout);
		exit(EXIT_SUCCESS);
	}
	if (option == ':')
		exit(usage_error("option '%s' needs a value", argv[optind - 1]));
	if (option == '?' && isgraph(optopt & 0xff) && strncmp(argv[optind - 1], "--", 2) != 0)
		exit(usage_error("unknown option '-%c'", optopt));
	if (option == '?')
		exit(usage_error("unknown option '%s'", argv[optind - 1]));
	return option;
}

int parse_size(const char *text, u64 *size)
{
	static const char prefixes[] = "kmgt";
	const char *prefix;
	char *unit;
	double value = strtod(text, &unit);
	bool number = unit != text;

	unit += strspn(unit, " ");
	prefix = *unit ? strchr(prefixes, tolower((u8)*unit)) : NULL;
	if (prefix) {
		value *= (double)(UINT64_C(1024) << 10 * (prefix - prefixes));
		unit += 1 + (tolower((u8)unit[1]) == 'i');
	}
	if (!number || !(value >= 0 && value < 0x1p63) || (*unit && strcasecmp(unit, "b") != 0))
		return fail(EINVAL, "'%s' is not a size; write one like 64M or 1.5G", text);
	*size = (u64)value;
	return 0;
}

bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* The kernel follows the link, and so applies fs.protected_symlinks; realpath() would not. */
int follow_link(const char **path, char target[PATH_MAX])
{
	bool dangles;
	struct stat st;

	if (!strcmp(*path, "-") || lstat(*path, &st) || !S_ISLNK(st.st_mode))
		return 0;
	dangles = stat(*path, &st) != 0;
	if (dangles) {
		int fd = open(*path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

		if (fd < 0)
			return fail_errno("cannot follow the link %s", *path);
		close(fd);
	} else if (!S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode)) {
		return 0;
	}
	if (!realpath(*path, target) || !is_same_file(*path, target))
		return fail(ENOENT, "%s leads to a file that has no name; name another", *path);
	if (dangles)
		unlink(target);
	*path = target;
	return 0;
}

int require_file(const char *path, const char *what)
{
	struct stat st;

	if (!strcmp(path, "-") || (!stat(path, &st) && !S_ISREG(st.st_mode)))
		return fail(EINVAL, "'%s' is not a regular file; name a file for %s", path, what);
	return 0;
}

int keep_old(const char *path)
{
	char old[PATH_MAX];
	struct stat st;

	if (lstat(path, &st) || !(S_ISREG(st.st_mode) || S_ISDIR(st.st_mode)))
		return 0;
	if (journal_is_growing_at(path) > 0)
		return fail(EEXIST, "another recorder is writing %s; name another file", path);
	if (S_ISREG(st.st_mode) && !st.st_size)
		return unlink(path) ? fail_errno("cannot replace %s", path) : 0;
	snprintf(old, sizeof(old), "%s.old", path);
	if (rename(path, old) && errno != ENOENT)
		return fail_errno("cannot keep %s as %s", path, old);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "journal/directory.h"

#define NAME_FORMAT  "%08" PRIu64 "-%s.journal"
#define BOOTS_LISTED 10

typedef VECTOR(const char *) boot_ids;

static bool parse_name(const char *text, struct segment_name *name)
{
	char again[NAME_MAX + 1], *rest;

	name->number = strtoull(text, &rest, 10);
	if (sscanf(rest, "-%32[0-9a-f]", name->boot_id) != 1)
		return false;
	snprintf(again, sizeof(again), NAME_FORMAT, name->number, name->boot_id);
	return !strcmp(again, text);
}

static int compare_names(const void *left, const void *right)
{
	const struct segment_name *a = left, *b = right;

	return COMPARE(a->number, b->number);
}

int directory_list(const char *dir, segment_names *names)
{
	DIR *stream = opendir(dir);
	struct segment_name name;
	struct dirent *entry;
	int err = 0;

	if (!stream && errno == EACCES)
		return fail(EACCES, "cannot open %s: %m; it holds kernel addresses, so try sudo",
			    dir);
	if (!stream)
		return fail_errno("cannot open %s", dir);
	names->count = 0;
	while (!err && (entry = readdir(stream)))
		if (parse_name(entry->d_name, &name))
			err = vector_push(names, name);
	closedir(stream);
	vector_sort(names, compare_names);
	return err;
}

const char *directory_path(const char *dir, const struct segment_name *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/" NAME_FORMAT, dir, name->number, name->boot_id);
	return path;
}

const char *directory_draft(const char *dir, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/textpoke.draft", dir);
	return path;
}

/* Takes the id, in either case and with or without a UUID's dashes; returns what follows it. */
static const char *parse_boot_id(const char *text, char id[BOOT_ID_LEN + 1])
{
	for (int i = 0; i < BOOT_ID_LEN; i++) {
		text += *text == '-' && i >= 8 && i <= 20 && i % 4 == 0;
		if (!isxdigit((u8)*text))
			return NULL;
		id[i] = (char)tolower((u8)*text++);
	}
	id[BOOT_ID_LEN] = '\0';
	return text;
}

/* The index that "[ID][+-OFFSET]" means, which may be out of range. */
static int boot_index(const boot_ids *boots, const char *boot, long *index)
{
	char id[BOOT_ID_LEN + 1], *end;
	const char *after_id = parse_boot_id(boot, id), *number = after_id ?: boot;
	long offset = strtol(number, &end, 10), count = (long)boots->count;

	if (*end || (after_id && isdigit((u8)*number)))
		return fail(
			EINVAL,
			"'%s' is not a boot; write 0 for the latest, -1 for the one before, 1 for the first, or a boot id",
			boot);
	offset = MAX(MIN(offset, count + 1), -count);
	*index = offset > 0 ? offset - 1 : count - 1 + offset;
	if (!after_id)
		return 0;
	*index = -1;
	for (long i = 0; i < count; i++)
		if (!strcmp(boots->items[i], id))
			*index = i + offset;
	return 0;
}

static int no_such_boot(const char *dir, const boot_ids *boots, const char *boot)
{
	char list[BOOTS_LISTED * 64] = "";
	size_t len = 0;

	for (size_t back = MIN(boots->count, BOOTS_LISTED); back--;)
		len += snprintf(list + len, sizeof(list) - len, "\n  %3ld  %s", -(long)back,
				boots->items[boots->count - 1 - back]);
	return fail(ENOENT, "%s has no boot '%s'; it has %zu%s:%s", dir, boot, boots->count,
		    boots->count > BOOTS_LISTED ? ", and the latest are" : "", list);
}

int directory_pick_boot(const char *dir, const segment_names *names, const char *boot,
			char boot_id[BOOT_ID_LEN + 1])
{
	boot_ids boots = {};
	long index = -1;
	int err = 0;

	vector_for_each(name, names)
		if (!err && (!boots.count || strcmp(name[-1].boot_id, name->boot_id) != 0))
			err = vector_push(&boots, name->boot_id);
	if (!err)
		err = boot_index(&boots, boot ?: "0", &index);
	if (!err && index >= 0 && (size_t)index < boots.count)
		snprintf(boot_id, BOOT_ID_LEN + 1, "%s", boots.items[index]);
	else if (!err)
		err = no_such_boot(dir, &boots, boot ?: "0");
	free(boots.items);
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "journal/budget.h"
#include "journal/io.h"

#define LIMITS_NAME ".limits"

static u64 less(u64 room, u64 taken)
{
	return room - MIN(room, taken);
}

u64 limits_room(const struct store_limits *limits, u64 baseline_size)
{
	return less(limits->size, baseline_size + limits->size / PRUNE_STEPS * 2);
}

u64 limits_own_room(const struct store_limits *limits, u64 baseline_size)
{
	u64 room = limits_room(limits, baseline_size);

	if (baseline_size > limits->size / 8)
		return room;
	return less(room,
		    baseline_size + classic_share(limits) + 2 * classic_baseline_share(limits));
}

int limits_write(const char *dir, const struct store_limits *limits)
{
	char path[PATH_MAX], text[64];
	int len = snprintf(text, sizeof(text), "%" PRIu64 " %" PRIu64 "\n", limits->size,
			   limits->age);
	int fd, err;

	snprintf(path, sizeof(path), "%s/" LIMITS_NAME, dir);
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno("cannot create %s", path);
	err = write_all(fd, text, len);
	close(fd);
	return err ? fail_because(err, "cannot write %s", path) : 0;
}

int limits_read(const char *dir, struct store_limits *limits)
{
	char path[PATH_MAX], text[64] = "", *end;
	ssize_t len;
	int fd;

	snprintf(path, sizeof(path), "%s/" LIMITS_NAME, dir);
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return fail_errno("cannot open %s", path);
	len = read(fd, text, sizeof(text) - 1);
	close(fd);
	limits->size = strtoull(text, &end, 10);
	limits->age = strtoull(end, &end, 10);
	if (len <= 0 || *end != '\n')
		return fail(ENOENT, "%s does not hold the daemon's limits", path);
	return 0;
}

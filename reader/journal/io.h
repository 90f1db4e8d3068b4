/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes that do not stop half way, and the time. */
#ifndef JOURNAL_IO_H
#define JOURNAL_IO_H

#include <sys/types.h>
#include <time.h>

#include "model/util.h"

/* For @offset: where the file is now, as a pipe needs. */
#define AT_POSITION ((off_t) - 1)

/* Returns 0 or a plain errno, after which some of the bytes may have been written. */
int write_all_at(int fd, const void *bytes, size_t len, off_t offset);

static inline int write_all(int fd, const void *bytes, size_t len)
{
	return write_all_at(fd, bytes, len, AT_POSITION);
}

static inline u64 nanoseconds(const struct timespec *time)
{
	return time->tv_sec * NSEC_PER_SEC + time->tv_nsec;
}

static inline u64 clock_now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return nanoseconds(&time);
}

#endif

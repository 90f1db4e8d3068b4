/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The names in the daemon's directory: NUMBER-BOOTID.journal.  Numbers only
 * grow, across boots too, so that no clock has a say in the order.
 */
#ifndef JOURNAL_DIRECTORY_H
#define JOURNAL_DIRECTORY_H

#include <limits.h>

#include "model/util.h"

#define BOOT_ID_LEN 32

struct segment_name {
	u64 number;
	char boot_id[BOOT_ID_LEN + 1];
};

typedef VECTOR(struct segment_name) segment_names;

/* Replaces what is in @names with the segments there are now, oldest first. */
int directory_list(const char *dir, segment_names *names);

const char *directory_path(const char *dir, const struct segment_name *name, char path[PATH_MAX]);

/* A segment has this name until it is fit to be read, and on the disk. */
const char *directory_draft(const char *dir, char path[PATH_MAX]);

/* Which boot among @names, of which there must be some, @boot means; see journal_open(). */
int directory_pick_boot(const char *dir, const segment_names *names, const char *boot,
			char boot_id[BOOT_ID_LEN + 1]);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* A file of snapshots, each of which tells how executable memory differs from the one before. */
#ifndef SNAPSHOT_H
#define SNAPSHOT_H

#include <linux/types.h>

#define SNAPSHOT_PAGE_SIZE 4096

enum snapshot_type {
	SNAPSHOT_PAGE, /* value is an address, and the page's bytes follow */
	SNAPSHOT_GONE, /* the page at that address is executable no more */
	SNAPSHOT_END,  /* value is a time at which all the above held */
};

struct snapshot_entry {
	__u64 type, value;
	char label[48]; /* of SNAPSHOT_END */
};

#endif

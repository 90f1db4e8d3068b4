/* SPDX-License-Identifier: GPL-2.0-only */
/* What a journal has to say about the time of one recording. */
#ifndef EXPORT_PERFDATA_CHANGES_H
#define EXPORT_PERFDATA_CHANGES_H

#include "export/perfdata/clock.h"
#include "export/perfdata/recording.h"
#include "journal/replay.h"

typedef VECTOR(struct symbol) function_list; /* owns the names */

/* A region, from its birth to its death.  Times are on the recording's clock. */
struct life {
	struct region region;	 /* owns the name */
	u64 born, died;		 /* 0 if there from the start; UINT64_MAX if to the end */
	function_list functions; /* of a module */
	bool has_inner;		 /* another region names the code in it */
	bool is_filled;		 /* its bytes follow its birth */

	/* How perf comes to have a map for it, if not from us. */
	bool is_native;		    /* from an MMAP */
	const struct ksymbol *twin; /* from the recording's own KSYMBOL */
};

static inline u64 life_end(const struct life *life)
{
	return life->region.addr + life->region.size;
}

/* perf's maps cannot nest, so only the innermost regions get one. */
static inline bool is_innermost(const struct life *life)
{
	return life->region.kind != REGION_POOL && !life->has_inner;
}

/* The kind of a life that we make up, for code that lies bare in a pool. */
#define KIND_UNNAMED REGION_KINDS

enum change_type {
	CHANGE_POKE,  /* value: where the old bytes and then the new are, in changes.bytes */
	CHANGE_FRESH, /* value: where the new bytes are */
	CHANGE_BIRTH, /* value: the index of the life */
	CHANGE_DEATH,
	CHANGE_LOSS, /* value: how many */
};

struct change {
	u64 time; /* never falls, and is never 0 */
	u64 addr, value;
	u32 actor : 29, type : 3;
	u16 len;
	u16 given; /* how many of the first bytes the recording has already */
};

struct actor {
	struct task task;
	u32 cpu;
};

/* Bytes that perf's copy of the code may not hold as they were at the start. */
struct stale_site {
	u64 addr;
	u64 sum; /* of its changes: 0 if they cancel */
	u32 len;
	bool is_needed;
};

/* A time without change, between operations. */
struct stretch {
	u64 first, last;
	u64 at; /* an instant in it, on the journal's clock */
};

struct changes {
	struct identity identity;
	u64 first, last;
	struct memory *code; /* at the start; of the kernel image, only the sites that change */
	VECTOR(struct life) lives;
	VECTOR(struct change) list;
	VECTOR(struct actor) actors;
	VECTOR(u8) bytes;
	VECTOR(struct stale_site) sites;
	VECTOR(struct stretch) stretches;
};

static inline const u8 *new_bytes(const struct changes *changes, const struct change *change)
{
	return changes->bytes.items + change->value +
	       (change->type == CHANGE_POKE ? change->len : 0);
}

/* What a replay must follow for a merge.  perf has the kernel image, and it is large. */
#define MERGE_STATE (STATE_MEMORY | STATE_SYMBOLS | STATE_NO_VMLINUX)

/*
 * Takes from a new @replay what happened from @first to @last on @clock, and
 * the code before that.  Free @changes whatever happens.
 */
int changes_gather(struct changes *changes, struct replay *replay, const struct clock *clock,
		   u64 first, u64 last);
void changes_free(struct changes *changes);

/* Copies the name.  A life's index is its region's id. */
int lives_add(struct changes *changes, const struct region *region, u64 born);

int sites_add(struct changes *changes, const struct stale_site *site);

/* Sorts the sites, and leaves one for each address. */
void sites_fold(struct changes *changes);

#endif

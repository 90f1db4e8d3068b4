/* SPDX-License-Identifier: GPL-2.0-only */
/* What a journal has to say about the time of one recording. */
#ifndef EXPORT_PERFDATA_CHANGES_H
#define EXPORT_PERFDATA_CHANGES_H

#include "export/perfdata/clock.h"
#include "export/perfdata/recording.h"
#include "journal/replay.h"

typedef VECTOR(struct symbol) function_list; /* owns the names */

/* An ELF file in perf's build-id cache, which gives perf code and the names in it. */
struct object {
	char *name; /* by which perf knows it, and which it owns; NULL if there is no file */
	u8 id[BUILD_ID_SIZE];
	bool replaces; /* the file that the recording has under that name */
};

/* A region, from its birth to its death.  Times are on the recording's clock. */
struct life {
	struct region region;	 /* owns the name */
	u64 born, died;		 /* 0 if there from the start; UINT64_MAX if to the end */
	function_list functions; /* of a module */
	bool has_inner;		 /* another region names the code in it */
	bool is_doubtful; /* a classic filter, in a time for which the journal left some out */
	bool is_filled;	  /* its bytes follow its birth */
	bool is_pinned;	  /* in frozen changes: perf is to have it throughout */
	u64 sampled;	  /* the time of its first sample, or 0 */
	struct object object;
	bool is_mapped; /* perf has been given the object */

	/* How perf comes to have a map for it, if not from us. */
	bool is_native;		    /* from an MMAP */
	const struct ksymbol *twin; /* from the recording's own KSYMBOL */
};

static inline u64 life_end(const struct life *life)
{
	return life->region.addr + life->region.size;
}

/* perf's maps cannot nest, so only the innermost regions get one, if their code is known. */
static inline bool is_innermost(const struct life *life)
{
	return life->region.kind != REGION_POOL && !life->has_inner && !life->is_doubtful;
}

/* Whether the map that the recording makes for it will do. */
static inline bool keeps_twin(const struct life *life)
{
	return life->twin && life->twin->holds_bytes && !life->object.name;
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
	bool is_unsteady; /* in frozen changes: no one value is right */
};

/* A time without change, between operations. */
struct stretch {
	u64 first, last;
};

/* Whether the changes have been reduced to one state of the code, and which; see freeze.h. */
enum frozen {
	NOT_FROZEN,
	FROZEN_STEADY,
	FROZEN_AT,
};

struct changes {
	struct identity identity;
	u64 first, last;
	struct memory *code; /* at the start; of the kernel image, perhaps just what changes */
	VECTOR(struct life) lives;
	VECTOR(struct change) list;
	VECTOR(struct actor) actors;
	VECTOR(u8) bytes;
	VECTOR(struct stale_site) sites;
	VECTOR(struct stretch) stretches;
	bool is_thinned; /* at some time */
	enum frozen frozen;

	bool has_objects;
	struct object kernel;
};

static inline const u8 *new_bytes(const struct changes *changes, const struct change *change)
{
	return changes->bytes.items + change->value +
	       (change->type == CHANGE_POKE ? change->len : 0);
}

static inline bool has_bytes(const struct change *change)
{
	return change->type == CHANGE_POKE || change->type == CHANGE_FRESH;
}

/* Brings changes.code past a change that has bytes. */
static inline int apply_change(struct changes *changes, const struct change *change)
{
	const u8 *new = new_bytes(changes, change);

	if (change->type == CHANGE_FRESH)
		return memory_write(changes->code, change->addr, new, change->len);
	memory_patch(changes->code, change->addr, new, change->len);
	return 0;
}

/*
 * Takes from a new @replay what happened from @first to @last on @clock, and
 * the code before that.  Free @changes whatever happens.
 */
int changes_gather(struct changes *changes, struct replay *replay, const struct clock *clock,
		   u64 first, u64 last);
void changes_free(struct changes *changes);

/* Copies the name.  A life's index is its region's id. */
int lives_add(struct changes *changes, const struct region *region, u64 born);
void life_free(struct life *life);

int sites_add(struct changes *changes, const struct stale_site *site);

/* Sorts the sites, and leaves one for each address. */
void sites_fold(struct changes *changes);

#endif

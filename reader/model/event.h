/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one event type that the live kernel, the journal and replay all speak.
 *
 * A stream opens with a baseline: a clock, then regions, symbols and fresh
 * pokes that describe the kernel at one instant.  Changes follow, in the order
 * in which they happened.
 */
#ifndef MODEL_EVENT_H
#define MODEL_EVENT_H

#include "model/util.h"
#include "textpoke_uapi.h"

#define POKE_MAX 32768 /* bytes; longer code comes in pieces */

enum event_type {
	EVENT_POKES,
	EVENT_REGION_ADD,
	EVENT_REGION_DEL, /* of the one region with that address, size and kind */
	EVENT_LOST,	  /* opens a gap, back to lost.since */
	EVENT_RESYNCED,	  /* closes it: replay is true again from here */
	EVENT_SYMBOLS,	  /* adds to the kernel's or to a module's */
	EVENT_CLOCK,	  /* relates the clocks, for the events that follow */
	EVENT_VERIFIED,	  /* replay was compared with the kernel: so many of the last findings stand
			   */
	EVENT_MARK,	  /* nothing else happened up to this seq and time */
	EVENT_FINDING,	  /* adds to the findings */
	EVENT_THINNED,	  /* classic filters are left out from here on, or no longer are */
	EVENT_TYPES
};

/* Losses outside the kernel, numbered clear of enum textpoke_reason. */
enum {
	LOST_NOT_RUNNING = 16, /* the daemon was down */
	LOST_DISK_FULL,
	LOST_DAMAGED,  /* a block of the journal */
	LOST_UNUSABLE, /* a record made no sense, or was past a limit */
	LOST_REMOVED,  /* the history, while it was being written */
	LOST_WRITE_ERROR,
	LOST_EVICTED, /* how a listing shows EVENT_THINNED; it opens no gap */
};

struct poke {
	u64 addr;
	u32 len;
	const u8 *old; /* NULL for fresh code */
	const u8 *new;
};

/* Regions nest.  Of two that cover the same bytes, the kind listed first is the outer. */
enum region_kind {
	REGION_POOL, /* executable pages from which others are carved */
	REGION_KERNEL,
	REGION_MODULE,
	REGION_MODULE_INIT,
	REGION_TRAMPOLINE, /* of ftrace */
	REGION_INSN_SLOT,
	REGION_OPTINSN_SLOT,
	REGION_BPF_JIT,	  /* a binary: header, code and padding */
	REGION_BPF_PROG,  /* the code alone, once it has a name */
	REGION_BPF_IMAGE, /* a trampoline or a dispatcher */
	REGION_KINDS
};

struct region {
	u64 addr, size;
	enum region_kind kind;
	u32 id;		  /* of a BPF program, or 0 */
	const char *name; /* a module's text and its init text both bear its name */
};

#define POOL_NAME "execmem" /* of a pool that has no better one */

static inline bool is_module(const struct region *region)
{
	return region->kind == REGION_MODULE || region->kind == REGION_MODULE_INIT;
}

struct symbol {
	u64 addr;
	const char *name;
	char type; /* as nm prints it */
};

struct task {
	u32 pid, tid;
	char comm[16]; /* ends in NUL; any other byte may occur */
};

/*
 * Code that is not what the history's explained changes lead to.  Replay has
 * what was found, so this is what remembers that it is wrong.
 */
struct finding {
	u64 addr, len;
	const u8 *expected, *found; /* within one page; NULL for pages that nothing announced */
	u64 time;		    /* when it was first found */
	u64 good;		    /* when a verification before that had not, or 0 */
};

/* What an event points to lasts until the next one is asked for. */
struct event {
	enum event_type type;
	bool baseline; /* describes the start, and is no change */
	u64 seq;       /* never falls within one boot; events may share one */
	u64 time;      /* nanoseconds on perf's default clock */

	/* Who and why: for pokes and regions. */
	u64 op; /* grows, but the events of concurrent operations interleave */
	enum textpoke_mechanism mechanism;
	enum textpoke_action action;
	const char *cause; /* NULL where unknown */
	u32 cpu;
	struct task task;
	u32 nr_frames;
	const u64 *frames;

	union {
		struct {
			size_t count;
			const struct poke *items;
		} pokes;
		struct region region;
		struct textpoke_lost lost;
		struct {
			const char *module; /* "" for the kernel */
			size_t count;
			const struct symbol *items;
		} symbols;
		struct textpoke_clocks clocks;
		struct {
			u64 unexplained; /* how many findings; 0 is a clean result */
			u64 age;	 /* in a baseline: how long before that it was */
		} verified;
		struct finding finding;
		bool thinned;
	};
};

/* Takes events; anything but 0 stops the sender, which returns it. */
typedef int event_sink(const struct event *event, void *context);

/* The boot of the kernel that a stream describes.  Strings end in NUL. */
struct identity {
	u16 machine; /* EM_X86_64 or EM_AARCH64 */
	u32 page_size;
	u64 stext;
	char release[65], version[65], hostname[65];
	char boot_id[33];  /* hex, as journalctl prints it */
	char build_id[41]; /* hex, or empty */
};

/* A stream that is read an event at a time. */
struct source {
	struct identity identity;
	/* 1 with an event, 0 if there is none at present, or an error. */
	int (*next)(struct source *source, struct event *event);
};

const char *mechanism_name(enum textpoke_mechanism mechanism);
const char *action_name(enum textpoke_action action); /* "" for none */
const char *kind_name(enum region_kind kind);
const char *reason_name(u32 reason);

/* Sites and regions, as "changes kept" and "changes lost" count them. */
size_t event_changes(const struct event *event);

/* Those of them that the module saw being made, as against found afterwards. */
static inline size_t event_changes_seen(const struct event *event)
{
	return event->mechanism < TEXTPOKE_RESYNC ? event_changes(event) : 0;
}

/* A resync gives this cause to what came of the taps' detaching and attaching again. */
#define OWN_CAUSE "textpoke"

static inline bool is_own_change(const struct event *event)
{
	return event->mechanism == TEXTPOKE_RESYNC && event->cause;
}

#endif

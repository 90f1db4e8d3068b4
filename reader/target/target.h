/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A kernel to look at.  All that surveys, records or verifies takes one of
 * these, and does not know whether it is the running kernel or a stand-in.
 */
#ifndef TARGET_TARGET_H
#define TARGET_TARGET_H

#include "model/event.h"

struct code_range {
	u64 addr, size;
	enum region_kind kind;
	char name[TEXTPOKE_NAME_LEN]; /* of a module */
};

typedef VECTOR(struct code_range) range_vector;

/* All zeros is an empty one. */
struct ranges {
	range_vector pages;   /* each run of executable pages, by address: the kernel, or a pool */
	range_vector modules; /* their text and init text, which lie in those */
	range_vector taps;    /* the sites that change when our own taps attach */
};

void ranges_free(struct ranges *ranges);

/* Symbols of code that the kernel generates are said to be of these modules. */
#define GENERATED_BY_FTRACE  "__builtin__ftrace"
#define GENERATED_BY_KPROBES "__builtin__kprobes"
#define GENERATED_BY_BPF     "bpf"

/* @module is "" for the kernel.  With both, anything but 0 stops the listing, which returns it. */
typedef int symbol_sink(const struct symbol *symbol, const char *module, void *context);
typedef int region_sink(const struct region *region, void *context);

enum wake {
	WAKE_FOR_ANY,	 /* record */
	WAKE_IF_FILLING, /* being woken costs the patching task far more than reporting does */
};

struct target;

struct target_ops {
	/* Adds to @ranges. */
	int (*ranges)(struct target *target, struct ranges *ranges);
	/* What is not mapped at the time reads as zeros. */
	int (*read)(struct target *target, u64 addr, void *bytes, size_t len);
	/* Those of the kernel and of the modules in @ranges, and last those of generated code. */
	int (*symbols)(struct target *target, const struct ranges *ranges, symbol_sink *sink,
		       void *context);
	/* Each function of each BPF program, named as the kernel names it. */
	int (*programs)(struct target *target, region_sink *sink, void *context);

	/* These are as in textpoke_uapi.h.  A kernel that stands still gives constant answers. */
	int (*clocks)(struct target *target, struct textpoke_clocks *clocks);
	int (*barrier)(struct target *target, struct textpoke_barrier *barrier);
	/* 1 while changes go unseen, 0 if not, or an error. */
	int (*is_blind)(struct target *target);

	/* The rest is only for recording: see rings.h for next and seq. */
	int (*subscribe)(struct target *target, u32 buffer_size, bool stacks);
	int (*next)(struct target *target, const struct textpoke_record **record);
	u64 (*seq)(struct target *target);
	/* Sleeps, for ever if @ms is negative.  Returns whether @fd is readable. */
	bool (*wait)(struct target *target, enum wake wake, int fd, int ms);
	int (*post)(struct target *target, const struct textpoke_message *message);

	void (*close)(struct target *target);
};

struct target {
	const struct target_ops *ops;
	struct identity identity;
};

/* Takes NULL. */
void target_close(struct target *target);

#endif

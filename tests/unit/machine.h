/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A made-up machine whose daemon writes a real directory.  Its kernel has
 * functions f0, f1... of one site each, and a pool for BPF.
 */
#ifndef UNIT_MACHINE_H
#define UNIT_MACHINE_H

#include "journal/store.h"
#include "synth/synth.h"

#define MACHINE_DIR	  "history"
#define MACHINE_FUNCTIONS 8
#define MACHINE_POOL	  (SYNTH_MODULES + 0x100000)

struct machine {
	/* The caller's. */
	struct store_limits limits;
	u64 seed;
	u32 text_size; /* of random bytes, which is about what a baseline takes */
	u64 time;      /* of the next event */
	bool deaf;     /* events happen, and are not recorded */

	struct identity identity;
	struct store *store; /* NULL while the daemon is down */
	struct state kernel; /* the truth */
	u64 seq, op;
};

static inline u64 machine_site(unsigned int function)
{
	return SYNTH_TEXT + UINT64_C(16) * function;
}

/* Boots at @wall, and starts the daemon at machine->time.  The daemon must be down. */
void machine_boot(struct machine *machine, const char *boot_id, u64 wall);
void machine_free(struct machine *machine);

/* Starting returns what store_begin() does.  A stop makes the machine deaf. */
int machine_start(struct machine *machine);
void machine_stop(struct machine *machine);

/* Ends a round of the recorder, with a mark at machine->time. */
void machine_flush(struct machine *machine);

/* Turns the function's nop into a jump, or back.  Returns whether it is now a jump. */
bool machine_flip(struct machine *machine, unsigned int function);

/* Random code in the pool: a classic filter, or a program if it has a @name. */
void machine_load(struct machine *machine, u64 addr, u32 size, const char *name);
void machine_unload(struct machine *machine, u64 addr, u32 size);

/* Loads and frees filters of about @bytes in all, in rounds a millisecond apart. */
void machine_flood(struct machine *machine, u64 bytes);

/* Records a loss, and makes the machine hear again.  Closing the gap takes a real resync. */
void machine_lose(struct machine *machine, u32 reason, u64 since);
void machine_resync(struct machine *machine);

/* Of the files in the directory. */
u64 machine_disk_size(void);

#endif

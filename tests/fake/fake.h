/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A small kernel as a target, with a module of its own to report its changes.
 * Its clock moves only when it is used, and a failure here aborts.
 */
#ifndef FAKE_FAKE_H
#define FAKE_FAKE_H

#include "journal/replay.h"
#include "record/recorder.h"

#define FAKE_TEXT      UINT64_C(0xffffffff81000000)
#define FAKE_TEXT_SIZE (UINT64_C(4) * MEMORY_PAGE)
#define FAKE_POOL      UINT64_C(0xffffffffc0100000) /* of filters */
#define FAKE_MODULES   4
#define FAKE_FILTERS   32
#define FAKE_ROOM      64 /* records that wait before there is an overflow */

/* Only the first half of the text is ever patched. */
#define FAKE_SPARE (FAKE_TEXT + FAKE_TEXT_SIZE / 2)

struct fake {
	struct target target;
	u64 seed, time, seq;
	struct memory *memory;
	unsigned int builds[FAKE_MODULES]; /* 0 where none is loaded */
	bool filters[FAKE_FILTERS];
	bool foreign; /* a page that nothing announced is executable */
	u64 changes;  /* that it has reported or dropped */

	bool busy;	 /* changes its code while that is being read */
	bool unreadable; /* reading fails */
	bool hides_code; /* lists no pages of the kernel itself */
	unsigned int surveys;

	/* The subscription. */
	bool subscribed;
	VECTOR(struct textpoke_record *) queue;
	size_t next;
	struct textpoke_record *lent;
	struct textpoke_lost overflow;
	u64 delivered, wake_at;
};

void fake_open(struct fake *fake, u64 seed);
void fake_close(struct fake *fake);

/* Patches a site, or loads or frees a module or a filter. */
void fake_change(struct fake *fake);
void fake_toggle_module(struct fake *fake, unsigned int index);
void fake_toggle_filter(struct fake *fake, unsigned int index);

/* These are not reported. */
void fake_invert(struct fake *fake, u64 addr);
void fake_toggle_foreign(struct fake *fake);
u64 fake_module_text(unsigned int index);

/* Numbers and queues a record, which it takes over from malloc(). */
void fake_send(struct fake *fake, struct textpoke_record *record);
void fake_report(struct fake *fake, struct textpoke_record header, const void *body, size_t size,
		 const char *name);
void fake_lose(struct fake *fake);

/* Lets the recorder run for that long. */
void fake_run(struct fake *fake, struct recorder *recorder, u64 duration);

/* Call when the recorder has closed. */
void fake_unsubscribe(struct fake *fake);

/* NULL if @state has just the kernel's code and modules; otherwise what differs. */
const char *fake_compare(const struct fake *fake, const struct state *state);

#endif

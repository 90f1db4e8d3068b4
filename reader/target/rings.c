// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "target/cursor.h"
#include "target/device.h"
#include "target/rings.h"

struct rings {
	int device;
	struct textpoke_subscribe layout;
	__u64 *tails;
	const struct textpoke_control *control;
	u64 seq;

	struct cursor *latest;		    /* the likeliest to hold the next record */
	const struct textpoke_record *lent; /* from it, and not yet taken */
	u64 whole;			    /* the last number before the overflow */
	bool resumed;			    /* and has yet to tell of the overflow */
	struct {
		struct textpoke_record header;
		struct textpoke_lost lost;
	} overflow;
	struct cursor cursors[];
};

static int explain_refusal(int device, int err)
{
	struct textpoke_info info;

	if (err == EUSERS)
		return fail(err, "the module already has its limit of %d readers; stop one of them",
			    TEXTPOKE_MAX_READERS);
	if (err == ENODEV)
		return fail(err, "the module cannot attach again until the next boot; "
				 "'textpoke status' says why");
	if (device_info(device, &info) || !info.bad_hook[0])
		return fail(err, "cannot start recording: %s", strerror(err));
	if (err == EBUSY)
		return fail(err, "the module cannot attach while ftrace is switched off; "
				 "run 'sysctl kernel.ftrace_enabled=1'");
	return fail(
		err,
		"the module's tap on %.*s does not work (%s); see 'dmesg' and 'textpoke status'",
		(int)sizeof(info.bad_hook), info.bad_hook,
		err == ENOEXEC ? "it failed its self-test" : strerror(err));
}

static void *map(int device, size_t size, int protection, off_t offset)
{
	void *area = mmap(NULL, size, protection, MAP_SHARED, device, offset);

	return area == MAP_FAILED ? NULL : area;
}

int rings_open(struct rings **result, int device, u32 buffer_size, bool stacks)
{
	struct textpoke_subscribe layout = {
		.flags = stacks ? TEXTPOKE_SUBSCRIBE_STACKS : 0,
		.buffer_size = buffer_size,
	};
	struct rings *rings;

	if (ioctl(device, TEXTPOKE_IOC_SUBSCRIBE, &layout))
		return explain_refusal(device, errno);
	rings = calloc(1, sizeof(*rings) + layout.nr_rings * sizeof(*rings->cursors));
	if (!rings)
		return fail_memory();
	rings->device = device;
	rings->layout = layout;
	rings->seq = layout.seq;
	rings->latest = rings->cursors;
	rings->tails = map(device, layout.tails_size, PROT_READ | PROT_WRITE, 0);
	rings->control = map(device, layout.rings_size, PROT_READ, layout.tails_size);
	if (!rings->tails || !rings->control) {
		int err = fail_errno("cannot map the module's rings");

		rings_close(rings);
		return err;
	}
	for (u32 i = 0; i < layout.nr_rings; i++) {
		const struct textpoke_ring *ring = &rings->control->rings[i];

		rings->cursors[i] = (struct cursor){
			.data = (const u8 *)rings->control + ring->offset,
			.size = ring->size,
			.shared_head = &ring->head,
			.shared_tail = &rings->tails[i],
		};
	}
	*result = rings;
	return 0;
}

void rings_close(struct rings *rings)
{
	if (!rings)
		return;
	if (rings->tails)
		munmap(rings->tails, rings->layout.tails_size);
	if (rings->control)
		munmap((void *)rings->control, rings->layout.rings_size);
	free(rings);
}

u64 rings_seq(const struct rings *rings)
{
	/* Whoever waits for a number must hear of a loss before it, too. */
	if (rings->resumed)
		return MIN(rings->seq, rings->whole);
	return rings->seq;
}

static void lend(struct rings *rings, struct cursor *cursor, const struct textpoke_record *record)
{
	rings->seq = record->seq;
	rings->latest = cursor;
	rings->lent = record;
}

/* A ring can start with a record from just before the subscription. */
static const struct textpoke_record *peek_new(const struct rings *rings, struct cursor *cursor)
{
	const struct textpoke_record *record;

	while ((record = cursor_peek(cursor)) && record->seq <= rings->seq)
		cursor_take(cursor, record);
	return record;
}

/* Lends the next record in the sequence, if this ring has it. */
static bool try_ring(struct rings *rings, struct cursor *cursor)
{
	const struct textpoke_record *record = peek_new(rings, cursor);

	if (!record || record->seq != rings->seq + 1)
		return false;
	lend(rings, cursor, record);
	return true;
}

static bool try_all_rings(struct rings *rings)
{
	for (u32 i = 0; i < rings->layout.nr_rings; i++)
		if (try_ring(rings, &rings->cursors[i]))
			return true;
	return false;
}

static int resume(struct rings *rings)
{
	struct textpoke_resume resumed;

	if (ioctl(rings->device, TEXTPOKE_IOC_RESUME, &resumed))
		return fail_errno("cannot go on recording after a loss");
	rings->overflow.header = (struct textpoke_record){
		.size = sizeof(rings->overflow),
		.type = TEXTPOKE_LOST,
		.body_size = sizeof(resumed.lost),
		.seq = resumed.seq,
		.time = resumed.lost.since,
		.header_size = sizeof(rings->overflow.header),
	};
	rings->overflow.lost = resumed.lost;
	rings->whole = rings->seq;
	rings->resumed = true;
	return 0;
}

/*
 * Other CPUs may have stored records after the first that was dropped.  Those
 * come first, in order, and then the loss, which reaches back past them.
 */
static const struct textpoke_record *next_after_overflow(struct rings *rings)
{
	const struct textpoke_record *first = &rings->overflow.header;
	struct cursor *holder = NULL;

	for (u32 i = 0; i < rings->layout.nr_rings; i++) {
		const struct textpoke_record *record = peek_new(rings, &rings->cursors[i]);

		if (record && record->seq <= first->seq) {
			first = record;
			holder = &rings->cursors[i];
		}
	}
	if (holder) {
		lend(rings, holder, first);
	} else {
		rings->seq = first->seq;
		rings->resumed = false;
	}
	return first;
}

int rings_next(struct rings *rings, const struct textpoke_record **record)
{
	if (rings->lent)
		cursor_take(rings->latest, rings->lent);
	rings->lent = NULL;

	if (!rings->resumed && !try_ring(rings, rings->latest)) {
		/* Pairs with the module's drop(): all that was stored before it is in sight. */
		bool overflowed = __atomic_load_n(&rings->control->overflowed, __ATOMIC_ACQUIRE);
		int err;

		if (!try_all_rings(rings)) {
			if (!overflowed)
				return 0;
			err = resume(rings);
			if (err)
				return err;
		}
	}
	*record = rings->resumed ? next_after_overflow(rings) : rings->lent;
	return 1;
}

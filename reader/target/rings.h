/* SPDX-License-Identifier: GPL-2.0-only */
/* A subscription to the device: its rings, merged into one sequence of records. */
#ifndef TARGET_RINGS_H
#define TARGET_RINGS_H

#include "model/event.h"

struct rings;

/* Subscribes @device, which must outlive the rings.  The subscription ends with the device. */
int rings_open(struct rings **rings, int device, u32 buffer_size, bool stacks);
void rings_close(struct rings *rings);

/*
 * Gives back the last record, and returns 1 with the next, 0 if there is none
 * at present, or an error.  An overflow comes as a TEXTPOKE_LOST record.
 */
int rings_next(struct rings *rings, const struct textpoke_record **record);

/* Every record up to this number has been returned, or its loss has. */
u64 rings_seq(const struct rings *rings);

#endif

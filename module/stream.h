/* SPDX-License-Identifier: GPL-2.0-only */
/* Each reader's rings, and the one sequence that orders what goes into them. */
#ifndef TEXTPOKE_STREAM_H
#define TEXTPOKE_STREAM_H

#include <linux/poll.h>

#include "cause_types.h"
#include "textpoke_uapi.h"

struct stream;

/* A record in pieces. */
struct draft {
	const struct cause *cause;
	const void *body;
	const unsigned long *frames;
	u32 body_size, changes;
	u32 cpu; /* that made the change */
	u8 type, nr_frames, name_size;
};

/* How many readers want stacks. */
extern unsigned int stream_stack_readers;

void stream_init(void);

/* These two may sleep.  A new stream gets nothing until it is started. */
struct stream *stream_create(struct textpoke_subscribe *request);
void stream_destroy(struct stream *stream);

/* Returns the number after which its records start. */
u64 stream_start(struct stream *stream);

int stream_mmap(struct stream *stream, struct vm_area_struct *vma);
__poll_t stream_poll(struct stream *stream, struct file *file, poll_table *table);

/* Sleeps. */
int stream_resume(struct stream *stream, struct textpoke_resume *resume);

/* Any context but NMI.  Never waits for a reader. */
void stream_publish(const struct draft *draft);

u64 stream_seq(void);
void stream_info(struct textpoke_info *info);

#endif

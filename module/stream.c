// SPDX-License-Identifier: GPL-2.0-only
/*
 * A small record goes to its CPU's ring with no lock.  A large one, or one for
 * which some reader's small ring has no room, goes to the large rings, so that
 * a burst from one CPU fits however many CPUs there are.
 */
#include <linux/irq_work.h>
#include <linux/log2.h>
#include <linux/rculist.h>
#include <linux/sched/clock.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "compat/compat.h"
#include "fault.h"
#include "ring.h"
#include "stream.h"

#define SMALL_RECORD	512
#define SMALL_RING_MIN	(2 * SMALL_RECORD)
#define SMALL_RING_MAX	SZ_128K
#define SMALL_RINGS_MAX SZ_8M

struct stream {
	struct list_head link;
	__u64 *tails;			  /* the reader writes these */
	struct textpoke_control *control; /* and only reads this, and the data after it */
	size_t tails_size;
	bool stacks;

	bool overflowed;	   /* written under large_lock */
	struct textpoke_lost lost; /* under large_lock */

	__poll_t awaited;
	wait_queue_head_t waiters;
	struct irq_work waker; /* a tap may run under the scheduler's locks */

	struct ring large; /* under large_lock */
	struct ring small[];
};

/*
 * Guards the large rings, and changes to the list, which is read under RCU.
 * A record for the large rings is numbered under it, to keep them in order.
 */
static DEFINE_RAW_SPINLOCK(large_lock);
static LIST_HEAD(streams);
unsigned int stream_stack_readers;

static atomic_t nr_streams;
static u64 first_seq;
static atomic64_t last_seq, nr_changes, nr_dropped;

void stream_init(void)
{
	/* No record takes under a nanosecond, so this is past an earlier load's numbers. */
	first_seq = ktime_get_ns();
	atomic64_set(&last_seq, first_seq);
}

u64 stream_seq(void)
{
	return atomic64_read(&last_seq);
}

void stream_info(struct textpoke_info *info)
{
	info->readers = atomic_read(&nr_streams);
	info->records = stream_seq() - first_seq;
	info->changes = atomic64_read(&nr_changes);
	info->lost[TEXTPOKE_LOST_OVERFLOW] = atomic64_read(&nr_dropped);
}

static __poll_t large_ring_events(const struct stream *stream)
{
	if (READ_ONCE(stream->overflowed) || ring_backlog(&stream->large) >= stream->large.size / 4)
		return EPOLLIN | EPOLLPRI;
	return ring_backlog(&stream->large) ? EPOLLIN : 0;
}

static void wake_reader(struct irq_work *work)
{
	wake_up_all(&container_of(work, struct stream, waker)->waiters);
}

static void notify(struct stream *stream, __poll_t events)
{
	/* Pairs with stream_poll(): it sees our record, or we see its wish. */
	smp_mb();
	if (READ_ONCE(stream->awaited) & events) {
		WRITE_ONCE(stream->awaited, 0);
		irq_work_queue(&stream->waker);
	}
}

struct stamp {
	u64 seq, time;
};

static noinline void store_rest(struct textpoke_record *record, const struct draft *draft)
{
	size_t stack_size = draft->nr_frames * sizeof(u64);
	u8 *body = (u8 *)(record + 1);

	memcpy(body, draft->body, draft->body_size);
	if (draft->name_size)
		memcpy(body + draft->body_size, draft->cause->name, draft->name_size);
	if (stack_size)
		memcpy((u8 *)record + record->size - stack_size, draft->frames, stack_size);
}

static __always_inline void store(struct ring *ring, const struct draft *draft, u32 size,
				  struct stamp stamp)
{
	struct textpoke_record *record = ring_reserve(ring, size);
	const struct cause *cause = draft->cause;

	record->size = size;
	record->type = draft->type;
	record->flags = cause->kthread ? TEXTPOKE_RECORD_KTHREAD : 0;
	record->frames = draft->nr_frames;
	record->name_size = draft->name_size;
	record->body_size = draft->body_size;
	record->cpu = draft->cpu;
	record->seq = stamp.seq;
	record->time = stamp.time;
	record->op = cause->op;
	record->cause = cause->addr;
	record->pid = cause->pid;
	record->tid = cause->tid;
	memcpy(record->comm, cause->comm, sizeof(record->comm));
	record->mechanism = cause->mechanism;
	record->action = cause->action;
	record->header_size = sizeof(*record);
	memset(record->reserved, 0, sizeof(record->reserved));

	/* Most records are of one site, and a copy of known size is a few moves. */
	if (size == sizeof(*record) + sizeof(struct textpoke_site) &&
	    draft->body_size == sizeof(struct textpoke_site))
		memcpy(record + 1, draft->body, sizeof(struct textpoke_site));
	else
		store_rest(record, draft);
	ring_commit(ring, size);
}

static void drop(struct stream *stream, const struct draft *draft, u64 time)
{
	if (!stream->overflowed) {
		stream->lost = (struct textpoke_lost){
			.since = time,
			.reason = TEXTPOKE_LOST_OVERFLOW,
		};
		WRITE_ONCE(stream->overflowed, true);
		/* Pairs with the reader's acquire: it then sees all that was stored. */
		smp_store_release(&stream->control->overflowed, 1);
	}
	stream->lost.count += draft->changes;
	atomic64_add(draft->changes, &nr_dropped);
}

static __always_inline struct stamp take_stamp(void)
{
	/* A full barrier, which pairs with the one in stream_start(). */
	u64 seq = atomic64_inc_return(&last_seq);

	return (struct stamp){ seq, local_clock() };
}

static __always_inline bool publish_small(const struct draft *draft, u32 size)
{
	unsigned int cpu = smp_processor_id();
	struct stream *stream;
	struct stamp stamp;

	if (size > SMALL_RECORD)
		return false;
	list_for_each_entry_rcu(stream, &streams, link, true)
		if (READ_ONCE(stream->overflowed) || !ring_has_room(&stream->small[cpu], size))
			return false;

	/* A stream that has joined the list since has had nothing from this CPU. */
	stamp = take_stamp();
	list_for_each_entry_rcu(stream, &streams, link, true) {
		store(&stream->small[cpu], draft, size, stamp);
		notify(stream, EPOLLIN);
	}
	return true;
}

static noinline void publish_large(const struct draft *draft, u32 size)
{
	struct stream *stream;
	struct stamp stamp;

	raw_spin_lock(&large_lock);
	stamp = take_stamp();
	list_for_each_entry(stream, &streams, link) {
		if (!stream->overflowed && ring_has_room(&stream->large, size))
			store(&stream->large, draft, size, stamp);
		else
			drop(stream, draft, stamp.time);
		notify(stream, large_ring_events(stream));
	}
	raw_spin_unlock(&large_lock);
}

void stream_publish(const struct draft *draft)
{
	u32 size = ALIGN(sizeof(struct textpoke_record) + draft->body_size + draft->name_size, 8) +
		   draft->nr_frames * sizeof(u64);
	unsigned long flags;

	atomic64_add(draft->changes, &nr_changes);

	/* This makes us the small rings' only producer, and an RCU reader. */
	local_irq_save(flags);
	if (!publish_small(draft, size))
		publish_large(draft, size);
	local_irq_restore(flags);
}

int stream_resume(struct stream *stream, struct textpoke_resume *resume)
{
	int err = -EINVAL;

	if (!READ_ONCE(stream->overflowed))
		return err;
	/* Whoever found room before the overflow has now stored its record. */
	synchronize_rcu();
	raw_spin_lock_irq(&large_lock);
	if (stream->overflowed) {
		resume->seq = stream_seq();
		resume->lost = stream->lost;
		WRITE_ONCE(stream->control->overflowed, 0);
		WRITE_ONCE(stream->overflowed, false);
		err = 0;
	}
	raw_spin_unlock_irq(&large_lock);
	return err;
}

__poll_t stream_poll(struct stream *stream, struct file *file, poll_table *table)
{
	unsigned int cpu;
	__poll_t events;

	poll_wait(file, &stream->waiters, table);
	/* Pairs with notify(). */
	smp_store_mb(stream->awaited, poll_requested_events(table));

	events = large_ring_events(stream);
	for (cpu = 0; !events && cpu < nr_cpu_ids; cpu++)
		if (ring_backlog(&stream->small[cpu]))
			events = EPOLLIN;
	return events;
}

int stream_mmap(struct stream *stream, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (!vma->vm_pgoff)
		return remap_vmalloc_range(vma, stream->tails, 0);
	if (vma->vm_pgoff != stream->tails_size >> PAGE_SHIFT)
		return -EINVAL;
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	vm_flags_clear(vma, VM_MAYWRITE);
	return remap_vmalloc_range(vma, stream->control, 0);
}

static int create_rings(struct stream *stream, struct textpoke_subscribe *request)
{
	u32 large = request->buffer_size, nr_rings = nr_cpu_ids + 1;
	u32 share = rounddown_pow_of_two(min_t(u32, large / 4, SMALL_RINGS_MAX) / nr_cpu_ids ?: 1);
	u32 small = clamp_t(u32, share, SMALL_RING_MIN, SMALL_RING_MAX);
	size_t offset = PAGE_ALIGN(struct_size(stream->control, rings, nr_rings));
	unsigned int i;

	request->nr_rings = nr_rings;
	request->tails_size = PAGE_ALIGN(nr_rings * sizeof(*stream->tails));
	request->rings_size = PAGE_ALIGN(offset + nr_cpu_ids * small + large);

	stream->tails_size = request->tails_size;
	stream->tails = fault() ? NULL : vmalloc_user(request->tails_size);
	stream->control = fault() ? NULL : vmalloc_user(request->rings_size);
	if (!stream->tails || !stream->control)
		return -ENOMEM;

	for (i = 0; i < nr_rings; i++) {
		struct textpoke_ring *shared = &stream->control->rings[i];

		shared->offset = offset;
		shared->size = i < nr_cpu_ids ? small : large;
		ring_init(i < nr_cpu_ids ? &stream->small[i] : &stream->large,
			  (u8 *)stream->control + offset, shared->size, &shared->head,
			  &stream->tails[i]);
		offset += shared->size;
	}
	return 0;
}

struct stream *stream_create(struct textpoke_subscribe *request)
{
	struct stream *stream;
	int err;

	request->buffer_size = request->buffer_size ?: TEXTPOKE_BUFFER_DEFAULT;
	if (request->flags & ~TEXTPOKE_SUBSCRIBE_STACKS || !is_power_of_2(request->buffer_size) ||
	    request->buffer_size < TEXTPOKE_BUFFER_MIN ||
	    request->buffer_size > TEXTPOKE_BUFFER_MAX)
		return ERR_PTR(-EINVAL);

	stream = fault() ? NULL : kvzalloc(struct_size(stream, small, nr_cpu_ids), GFP_KERNEL);
	if (!stream)
		return ERR_PTR(-ENOMEM);
	INIT_LIST_HEAD(&stream->link);
	init_waitqueue_head(&stream->waiters);
	init_irq_work(&stream->waker, wake_reader);
	stream->stacks = request->flags & TEXTPOKE_SUBSCRIBE_STACKS;

	if (atomic_inc_return(&nr_streams) > TEXTPOKE_MAX_READERS)
		err = -EUSERS;
	else
		err = create_rings(stream, request);
	if (err) {
		stream_destroy(stream);
		return ERR_PTR(err);
	}
	return stream;
}

u64 stream_start(struct stream *stream)
{
	raw_spin_lock_irq(&large_lock);
	list_add_tail_rcu(&stream->link, &streams);
	WRITE_ONCE(stream_stack_readers, stream_stack_readers + stream->stacks);
	raw_spin_unlock_irq(&large_lock);

	/* Pairs with take_stamp(): whoever takes a later number finds us on the list. */
	smp_mb();
	return stream_seq();
}

void stream_destroy(struct stream *stream)
{
	if (!list_empty(&stream->link)) {
		raw_spin_lock_irq(&large_lock);
		list_del_rcu(&stream->link);
		WRITE_ONCE(stream_stack_readers, stream_stack_readers - stream->stacks);
		raw_spin_unlock_irq(&large_lock);
		synchronize_rcu();
		irq_work_sync(&stream->waker);
	}
	vfree(stream->control);
	vfree(stream->tails);
	kvfree(stream);
	atomic_dec(&nr_streams);
}

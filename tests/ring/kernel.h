/* SPDX-License-Identifier: GPL-2.0-only */
/* Just enough of a kernel for module/ring.c and module/stream.c.  A thread is a CPU. */
#ifndef RING_KERNEL_H
#define RING_KERNEL_H

#include <linux/types.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "model/util.h"

#define TEXTPOKE_COMPAT_H

#define noinline
#define likely(x) (x)

#define nr_cpu_ids 3U
extern __thread unsigned int this_cpu;
#define smp_processor_id() this_cpu

#define READ_ONCE(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define WRITE_ONCE(x, v)	__atomic_store_n(&(x), v, __ATOMIC_RELAXED)
#define smp_load_acquire(p)	__atomic_load_n(p, __ATOMIC_ACQUIRE)
#define smp_store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define smp_mb()		__atomic_thread_fence(__ATOMIC_SEQ_CST)
#define smp_store_mb(x, v)	(WRITE_ONCE(x, v), smp_mb())

typedef s64 atomic_t, atomic64_t;
#define atomic64_read(p)   READ_ONCE(*(p))
#define atomic64_set(p, v) WRITE_ONCE(*(p), v)
#define atomic64_add(v, p) __atomic_add_fetch(p, v, __ATOMIC_RELAXED)
/* Relaxed, or ThreadSanitizer would take it to order what only the rings should. */
#define atomic64_inc_return(p) (atomic64_add(1, p))
#define atomic_read	       atomic64_read
#define atomic_inc_return      atomic64_inc_return
#define atomic_dec(p)	       atomic64_add(-1, p)

extern __thread bool locked;
#define DEFINE_RAW_SPINLOCK(name) pthread_mutex_t name = PTHREAD_MUTEX_INITIALIZER
#define raw_spin_lock(lock)	  (pthread_mutex_lock(lock), locked = true)
#define raw_spin_unlock(lock)	  (locked = false, pthread_mutex_unlock(lock))
#define raw_spin_lock_irq	  pthread_mutex_lock
#define raw_spin_unlock_irq	  pthread_mutex_unlock

/* With its interrupts off, a CPU holds up a grace period.  Its count is odd meanwhile. */
extern u64 sections[nr_cpu_ids];
#define local_irq_save(flags)	 ((flags) = atomic64_add(1, &sections[this_cpu]), smp_mb())
#define local_irq_restore(flags) smp_store_release(&sections[this_cpu], (flags) + 1)
void synchronize_rcu(void);

/* Streams come and go only while no thread runs, and in the same order. */
struct list_head {
	struct list_head *next;
};
#define LIST_HEAD(name)				      struct list_head name = { &(name) }
#define INIT_LIST_HEAD(head)			      ((head)->next = (head))
#define list_empty(head)			      ((head)->next == (head))
#define list_add_tail_rcu(link, head)		      ((link)->next = (head)->next, (head)->next = (link))
#define list_del_rcu(link)			      (streams.next = (link)->next)
#define list_for_each_entry_rcu(p, head, member, ...) list_for_each_entry(p, head, member)
#define list_for_each_entry(p, head, member)                                                 \
	for ((p) = container_of((head)->next, typeof(*(p)), member); &(p)->member != (head); \
	     (p) = container_of((p)->member.next, typeof(*(p)), member))

struct irq_work {
	void (*run)(struct irq_work *work);
};
#define init_irq_work(work, function) ((work)->run = (function))
#define irq_work_queue(work)	      ((work)->run(work))
#define irq_work_sync(work)

typedef sem_t wait_queue_head_t;
typedef struct {
	__poll_t events;
	sem_t *queue;
} poll_table;
struct file;
#define init_waitqueue_head(queue)	sem_init(queue, 0, 0)
#define wake_up_all			sem_post
#define poll_wait(file, waiters, table) ((void)(file), (table)->queue = (waiters))
#define poll_requested_events(table)	((table)->events)

struct vm_area_struct {
	unsigned long vm_flags, vm_pgoff;
	void *mapped;
};
#define VM_SHARED			      1UL
#define VM_WRITE			      2UL
#define vm_flags_clear(vma, flags)	      ((void)0)
#define remap_vmalloc_range(vma, addr, pgoff) ((vma)->mapped = (addr), 0)
#define vmalloc_user(size)		      calloc(1, size)
#define kvzalloc(size, flags)		      calloc(1, size)
#define vfree				      free
#define kvfree				      free
#define ERR_PTR(err)			      ((void)(err), NULL)

#define PAGE_SHIFT		      12
#define PAGE_ALIGN(size)	      ALIGN(size, 4096)
#define ALIGN			      roundup
#define SZ_128K			      (128U << 10)
#define SZ_8M			      (8U << 20)
#define is_power_of_2		      powerof2
#define rounddown_pow_of_two(n)	      (1U << (31 - __builtin_clz(n)))
#define min_t(type, a, b)	      MIN(a, b)
#define clamp_t(type, v, low, high)   MIN(MAX(v, low), high)
#define struct_size(p, member, count) (sizeof(*(p)) + (count) * sizeof((p)->member[0]))
#define ktime_get_ns()		      1000

/* It is read between numbering a record and storing it, and sometimes dawdles there. */
u64 local_clock(void);

#endif

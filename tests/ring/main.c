// SPDX-License-Identifier: GPL-2.0-only
/*
 * The module's rings and the reader's, on real threads, with or without ThreadSanitizer:
 * emulated guests never run in parallel.  Prints TAP, for as many seeds as
 * the first argument says.  They start at the second, or at 1.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "kernel.h"
#include "stream.h"
#include "synth/random.h"
#include "target/rings.h"

#define RECORDS	     40000 /* from each CPU */
#define BODY_MAX     3000
#define READERS	     3
#define DAWDLE_EVERY 16

#define check(condition)                                                               \
	do {                                                                           \
		if (!(condition)) {                                                    \
			printf("not ok - rings: %s, line %d\n", #condition, __LINE__); \
			exit(EXIT_FAILURE);                                            \
		}                                                                      \
	} while (0)

enum habit {
	EAGER,
	SLOW,
	HOSTILE
};

struct reader {
	pthread_t thread;
	struct stream *stream;
	struct textpoke_subscribe layout;
	struct rings *rings;
	__u64 *tails;
	u64 received, lost, losses;
};

__thread unsigned int this_cpu;
__thread bool locked;
static struct reader readers[READERS];
static u64 seed, last_seq;
static bool finished;

u64 sections[nr_cpu_ids];

void synchronize_rcu(void)
{
	smp_mb();
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++) {
		u64 section = smp_load_acquire(&sections[cpu]);

		while (section % 2 && smp_load_acquire(&sections[cpu]) == section)
			usleep(10);
	}
}

u64 local_clock(void)
{
	static __thread u64 calls;

	if (!this_cpu && !locked && ++calls % DAWDLE_EVERY == 0)
		usleep(5000);
	return 1;
}

/* The device, with a reader's index for its descriptor. */
int __wrap_ioctl(int fd, unsigned long request, void *argument)
{
	struct reader *reader = &readers[fd];

	if (request == TEXTPOKE_IOC_RESUME)
		return stream_resume(reader->stream, argument);
	check(request == TEXTPOKE_IOC_SUBSCRIBE);
	reader->stream = stream_create(argument);
	check(reader->stream);
	((struct textpoke_subscribe *)argument)->seq = stream_start(reader->stream);
	reader->layout = *(struct textpoke_subscribe *)argument;
	return 0;
}

void *__wrap_mmap(void *addr, size_t size, int protection, int flags, int fd, off_t offset)
{
	struct vm_area_struct vma = { VM_SHARED | (protection & PROT_WRITE ? VM_WRITE : 0),
				      (u64)offset >> PAGE_SHIFT, NULL };

	check(!addr && size && flags == MAP_SHARED && !stream_mmap(readers[fd].stream, &vma));
	if (!offset)
		readers[fd].tails = vma.mapped;
	return vma.mapped;
}

int __wrap_munmap(void *addr, size_t size)
{
	return !addr || !size;
}

/* A record's op numbers it within its CPU, and gives every byte of its body. */
static void *produce(void *cpu)
{
	u64 state = seed + (uintptr_t)cpu;
	u8 body[BODY_MAX];

	this_cpu = (uintptr_t)cpu;
	for (u64 i = 1; i <= RECORDS; i++) {
		u32 size = (u32)random_below(&state, random_below(&state, 16) ? 200 : BODY_MAX);
		struct cause cause = { .op = i };
		struct draft draft = {
			.cause = &cause,
			.body = memset(body, (u8)i, size),
			.body_size = size,
			.changes = 1,
			.cpu = this_cpu,
			.type = TEXTPOKE_SITES,
		};

		stream_publish(&draft);
		if (!random_below(&state, 64))
			usleep(50);
	}
	return NULL;
}

/* A wake-up that is lost leaves the reader asleep with records waiting. */
static void sleep_until_ready(struct reader *reader)
{
	poll_table table = { .events = EPOLLIN };
	struct timespec limit;

	if (stream_poll(reader->stream, NULL, &table))
		return;
	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += 60;
	check(!sem_timedwait(table.queue, &limit));
}

static void *consume(void *context)
{
	struct reader *reader = context;
	u64 last_op[nr_cpu_ids] = {}, seq = rings_seq(reader->rings), skipped = 0;
	const struct textpoke_record *record;

	while (rings_seq(reader->rings) < last_seq) {
		int found = rings_next(reader->rings, &record);
		const u8 *body = found > 0 ? (const u8 *)(record + 1) : NULL;

		check(found >= 0);
		if (!found) {
			sleep_until_ready(reader);
		} else if (record->type == TEXTPOKE_LOST) {
			u64 count = ((const struct textpoke_lost *)body)->count;

			check(record->seq >= seq && count && count == skipped + record->seq - seq);
			reader->lost += count;
			reader->losses++;
			seq = record->seq;
			skipped = 0;
		} else {
			check(record->seq > seq && record->op > last_op[record->cpu]);
			skipped += record->seq - seq - 1;
			check(!skipped || rings_seq(reader->rings) < record->seq);
			seq = record->seq;
			last_op[record->cpu] = record->op;
			for (u32 i = 0; i < record->body_size; i++)
				check(body[i] == (u8)record->op);
			if (++reader->received % 512 == 0 && reader == &readers[SLOW])
				usleep(20000);
		}
	}
	return NULL;
}

static void *scribble(void *context)
{
	struct reader *reader = context;
	struct textpoke_resume resumed;
	u64 state = ~seed;

	while (!READ_ONCE(finished)) {
		WRITE_ONCE(reader->tails[random_below(&state, reader->layout.nr_rings)],
			   random_next(&state) >> random_below(&state, 64));
		stream_resume(reader->stream, &resumed);
		usleep(100);
	}
	return NULL;
}

static void run(void)
{
	const u64 total = (u64)nr_cpu_ids * RECORDS;
	pthread_t cpus[nr_cpu_ids];

	memset(readers, 0, sizeof(readers));
	WRITE_ONCE(finished, false);
	last_seq = stream_seq() + total;
	for (int i = 0; i < READERS; i++)
		check(!rings_open(&readers[i].rings, i, i == EAGER ? 64 << 20 : TEXTPOKE_BUFFER_MIN,
				  false));
	for (int i = 0; i < READERS; i++)
		pthread_create(&readers[i].thread, NULL, i == HOSTILE ? scribble : consume,
			       &readers[i]);
	for (uintptr_t cpu = 0; cpu < nr_cpu_ids; cpu++)
		pthread_create(&cpus[cpu], NULL, produce, (void *)cpu);
	for (unsigned int cpu = 0; cpu < nr_cpu_ids; cpu++)
		pthread_join(cpus[cpu], NULL);
	WRITE_ONCE(finished, true);
	for (int i = 0; i < READERS; i++)
		pthread_join(readers[i].thread, NULL);

	check(readers[EAGER].received == total && !readers[EAGER].losses);
	check(readers[SLOW].losses && readers[SLOW].received + readers[SLOW].lost == total);
	for (int i = READERS; i--;) {
		rings_close(readers[i].rings);
		stream_destroy(readers[i].stream);
	}
}

int main(int argc, char **argv)
{
	u64 runs = argc > 1 ? strtoull(argv[1], NULL, 10) : 3;
	u64 first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;

	stream_init();
	for (seed = first; seed < first + runs; seed++) {
		run();
		printf("ok - rings: each record arrives whole and in order, or is counted (seed %" PRIu64
		       ")\n",
		       seed);
	}
	return EXIT_SUCCESS;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: oracle COMMAND...
 *
 * Prints "ADDRESS OLD NEW" for each change in place that the kernel's own
 * PERF_RECORD_TEXT_POKE reports while the command runs.
 */
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "tool.h"

/* Holds all that a test does, so nothing is read until the end and nothing wraps. */
#define RING_SIZE (16 << 20)
#define MAX_CPUS  64

struct text_poke {
	struct perf_event_header header;
	__u64 addr;
	__u16 old_len, new_len;
	__u8 bytes[];
};

static struct perf_event_mmap_page *open_ring(int cpu, int *fd)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.text_poke = 1,
		.disabled = 1,
	};
	void *ring;

	*fd = must(syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC));
	ring = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
	if (ring == MAP_FAILED)
		err(2, "mmap");
	return ring;
}

static void print_hex(const __u8 *bytes, size_t len, char after)
{
	while (len--) {
		putchar_unlocked("0123456789abcdef"[*bytes >> 4]);
		putchar_unlocked("0123456789abcdef"[*bytes++ & 15]);
	}
	putchar_unlocked(after);
}

static void print_ring(const struct perf_event_mmap_page *ring)
{
	__u64 head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	const struct text_poke *poke;

	if (head > RING_SIZE - 65536)
		errx(2, "the ring is full, so events may be missing");
	for (__u64 at = 0; at < head; at += poke->header.size) {
		__u64 addr;

		poke = (const void *)((const char *)ring + ring->data_offset + at);
		if (poke->header.type != PERF_RECORD_TEXT_POKE || poke->old_len != poke->new_len)
			continue;
		addr = __builtin_bswap64(poke->addr);
		fputs_unlocked("0x", stdout);
		print_hex((const __u8 *)&addr, sizeof(addr), ' ');
		print_hex(poke->bytes, poke->old_len, ' ');
		print_hex(poke->bytes + poke->old_len, poke->new_len, '\n');
	}
}

int main(int argc, char **argv)
{
	struct perf_event_mmap_page *rings[MAX_CPUS];
	int cpus = sysconf(_SC_NPROCESSORS_ONLN), fds[MAX_CPUS];

	if (argc < 2 || cpus > MAX_CPUS)
		errx(2, "usage: oracle COMMAND..., on at most %d CPUs", MAX_CPUS);
	for (int cpu = 0; cpu < cpus; cpu++)
		rings[cpu] = open_ring(cpu, &fds[cpu]);
	for (int cpu = 0; cpu < cpus; cpu++)
		must(ioctl(fds[cpu], PERF_EVENT_IOC_ENABLE, 0));
	run_command(argv + 1);
	for (int cpu = 0; cpu < cpus; cpu++)
		must(ioctl(fds[cpu], PERF_EVENT_IOC_DISABLE, 0));
	for (int cpu = 0; cpu < cpus; cpu++)
		print_ring(rings[cpu]);
	return 0;
}

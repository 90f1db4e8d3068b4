// SPDX-License-Identifier: GPL-2.0-only
/*
 * A client of /dev/textpoke that is not the reader.
 *
 * usage: device taps                   lists "SYMBOL ftrace|kprobe"
 *        device size                    prints the bytes that a reader maps by default
 *        device hold COMMAND...         is a consumer while the command runs
 *        device rounds N FILE OPTIONS   N times: load, subscribe, patch, close, unload
 *        device unwind FILE OPTIONS     fails each step of loading and subscribing in turn
 *        device barriers                until SIGTERM, then prints the longest in milliseconds
 *        device pages                   lists "ADDRESS SIZE" for each executable run, in hex
 *        device symbols MODULE          lists them as /proc/kallsyms does
 *        device hostile                 breaks each rule of the protocol
 */
#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

#include "textpoke_uapi.h"
#include "tool.h"

#define FAIL_STEP "/sys/module/textpoke/parameters/fail_step"

#define refused(call) must_refuse((long)(call), #call)

struct client {
	int fd;
	struct textpoke_subscribe layout;
	__u64 *tails;
	struct textpoke_control *control;
};

static void must_refuse(long result, const char *what)
{
	if (result != -1)
		errx(1, "not refused: %s", what);
}

static int open_device(void)
{
	return must(open("/dev/textpoke", O_RDWR | O_CLOEXEC));
}

static void *map(int fd, size_t size, int protection, off_t offset)
{
	return mmap(NULL, size, protection, MAP_SHARED, fd, offset);
}

static int subscribe(int fd, __u32 size)
{
	return ioctl(fd, TEXTPOKE_IOC_SUBSCRIBE,
		     &(struct textpoke_subscribe){ .buffer_size = size });
}

static struct client client_open(__u32 size)
{
	struct client client = { .fd = open_device(), .layout.buffer_size = size };
	const struct textpoke_subscribe *layout = &client.layout;

	must(ioctl(client.fd, TEXTPOKE_IOC_SUBSCRIBE, &client.layout));
	client.tails = map(client.fd, layout->tails_size, PROT_READ | PROT_WRITE, 0);
	client.control = map(client.fd, layout->rings_size, PROT_READ, layout->tails_size);
	if (client.tails == MAP_FAILED || client.control == MAP_FAILED)
		err(2, "mmap");
	return client;
}

static void client_close(struct client *client)
{
	munmap(client->tails, client->layout.tails_size);
	munmap(client->control, client->layout.rings_size);
	close(client->fd);
}

static void list_taps(void)
{
	struct client client = client_open(TEXTPOKE_BUFFER_MIN);

	for (__u32 i = 0;; i++) {
		struct textpoke_hook tap = { .index = i };

		if (ioctl(client.fd, TEXTPOKE_IOC_HOOK, &tap))
			break;
		if (tap.attachment != TEXTPOKE_HOOK_ABSENT)
			printf("%s %s\n", tap.symbol,
			       tap.attachment == TEXTPOKE_HOOK_FTRACE ? "ftrace" : "kprobe");
	}
}

static int load_module(const char *path, const char *options)
{
	int fd = must(open(path, O_RDONLY));
	int result = syscall(SYS_finit_module, fd, options, 0);

	close(fd);
	return result;
}

static void unload_module(void)
{
	must(syscall(SYS_delete_module, "textpoke", O_NONBLOCK));
}

static void see_a_patch(void)
{
	struct client client = client_open(TEXTPOKE_BUFFER_MIN);
	struct textpoke_barrier before, after;

	must(ioctl(client.fd, TEXTPOKE_IOC_BARRIER, &before));
	write_file("/proc/testkit", "key1 2");
	must(ioctl(client.fd, TEXTPOKE_IOC_BARRIER, &after));
	if (after.started < before.settled + 2 ||
	    !must(poll(&(struct pollfd){ .fd = client.fd, .events = POLLIN | POLLPRI }, 1, 0)))
		errx(1, "a patch went unseen");
	client_close(&client);
}

static void see_a_number_used(void)
{
	struct textpoke_barrier detached;
	int fd = open_device();
	struct client client;

	must(ioctl(fd, TEXTPOKE_IOC_BARRIER, &detached));
	close(fd);
	client = client_open(TEXTPOKE_BUFFER_MIN);
	if (client.layout.seq <= detached.started)
		errx(1, "attaching used no number");
	client_close(&client);
}

static void run_rounds(long count, const char *path, const char *options)
{
	while (count--) {
		must(load_module(path, options));
		see_a_patch();
		unload_module();
	}
}

/* A tap that was left behind shows in the test's look at ftrace and kprobes afterwards. */
static void fail_each_step(const char *path, const char *options)
{
	char text[128];
	int step = 0, fd;

	do
		snprintf(text, sizeof(text), "%s fail_step=%d", options, ++step);
	while (load_module(path, text) && step < 1000);
	printf("load %d\n", step - 1);

	fd = open_device();
	step = 0;
	do {
		snprintf(text, sizeof(text), "%d", ++step);
		write_file(FAIL_STEP, text);
	} while (subscribe(fd, TEXTPOKE_BUFFER_MIN) && step < 1000);
	printf("subscribe %d\n", step - 1);
	close(fd);

	write_file(FAIL_STEP, "0");
	see_a_patch();
	see_a_number_used();
	unload_module();
}

static volatile sig_atomic_t ended;

static void end(int number)
{
	ended = number;
}

static long milliseconds(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_MONOTONIC, &now));
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void time_barriers(void)
{
	int fd = open_device();
	long longest = 0;

	signal(SIGTERM, end);
	while (!ended) {
		long took, start = milliseconds();

		must(ioctl(fd, TEXTPOKE_IOC_BARRIER, &(struct textpoke_barrier){}));
		took = milliseconds() - start;
		longest = took > longest ? took : longest;
		usleep(10000);
	}
	printf("%ld\n", longest);
}

/* The last has no size. */
static const struct textpoke_range *get_ranges(int fd)
{
	static struct textpoke_range found[4096];
	struct textpoke_ranges ranges = { .ranges = (uintptr_t)found, .count = COUNT(found) - 1 };

	must(ioctl(fd, TEXTPOKE_IOC_RANGES, &ranges));
	return found;
}

static void list_pages(void)
{
	for (const struct textpoke_range *at = get_ranges(open_device()); at->region.size; at++)
		if (at->region.kind == TEXTPOKE_KIND_POOL ||
		    at->region.kind == TEXTPOKE_KIND_KERNEL)
			printf("%llx %llx\n", at->region.addr, at->region.size);
}

static struct textpoke_symbols ask_for_symbols(int fd, const char *module)
{
	static char room[1 << 20];

	for (const struct textpoke_range *at = get_ranges(fd); at->region.size; at++)
		if (at->region.kind == TEXTPOKE_KIND_MODULE && !strcmp(at->name, module))
			return (struct textpoke_symbols){ *at, (uintptr_t)room, sizeof(room), 0 };
	errx(1, "no module %s", module);
}

static void list_symbols(const char *module)
{
	int fd = open_device();
	struct textpoke_symbols symbols = ask_for_symbols(fd, module);
	const char *start = (const char *)(uintptr_t)symbols.packed;
	__u64 addr;

	must(ioctl(fd, TEXTPOKE_IOC_SYMBOLS, &symbols));
	for (const char *at = start; at < start + symbols.size; at += strlen(at) + 1) {
		memcpy(&addr, at, sizeof(addr));
		at += sizeof(addr);
		printf("%016llx %c %s\n", addr, *at, at + 1);
	}
}

static void abuse_order(void)
{
	int fd = open_device();

	refused(map(fd, getpagesize(), PROT_READ, 0));
	refused(ioctl(fd, TEXTPOKE_IOC_RESUME, &(struct textpoke_resume){}));
	refused(write(fd, "x", 1));
	must(poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0));

	refused(subscribe(fd, TEXTPOKE_BUFFER_MIN / 2));
	refused(subscribe(fd, TEXTPOKE_BUFFER_MIN + 4096));
	refused(subscribe(fd, TEXTPOKE_BUFFER_MAX * 2));
	refused(ioctl(fd, TEXTPOKE_IOC_SUBSCRIBE, &(struct textpoke_subscribe){ .flags = ~0U }));
	must(subscribe(fd, TEXTPOKE_BUFFER_MIN));
	refused(subscribe(fd, TEXTPOKE_BUFFER_MIN));
	close(fd);
}

static void abuse_ioctls(int fd)
{
	static const unsigned long requests[] = {
		TEXTPOKE_IOC_INFO,   TEXTPOKE_IOC_HOOK,	   TEXTPOKE_IOC_SUBSCRIBE,
		TEXTPOKE_IOC_RESUME, TEXTPOKE_IOC_BARRIER, TEXTPOKE_IOC_CLOCKS,
		TEXTPOKE_IOC_RANGES, TEXTPOKE_IOC_SYMBOLS, TEXTPOKE_IOC_POST,
	};
	struct textpoke_ranges ranges = { .ranges = -4096ULL, .count = ~0U };
	char junk[4096];

	for (size_t i = 0; i < COUNT(requests); i++) {
		refused(ioctl(fd, requests[i], NULL));
		refused(ioctl(fd, requests[i], -4096UL));
		refused(ioctl(fd, requests[i] + (8 << _IOC_SIZESHIFT), junk));
		memset(junk, 0xff, sizeof(junk));
		ioctl(fd, requests[i], junk);
	}
	refused(ioctl(fd, _IO(TEXTPOKE_IOC_MAGIC, 0xff), junk));
	refused(ioctl(fd, TEXTPOKE_IOC_HOOK, &(struct textpoke_hook){ .index = ~0U }));
	refused(ioctl(fd, TEXTPOKE_IOC_RANGES, &ranges));
	refused(ioctl(fd, TEXTPOKE_IOC_RANGES, &(struct textpoke_ranges){ .reserved = 1 }));
}

static void abuse_symbols(int fd)
{
	struct textpoke_symbols good = ask_for_symbols(fd, "testkit");
	struct textpoke_symbols bad[] = { good, good, good, good, good, good, good };

	bad[0].size = 0;
	bad[1].size = 20;
	bad[2].size = TEXTPOKE_MAX_SYMBOLS + 1;
	bad[3].packed = -4096ULL;
	bad[4].reserved = 1;
	bad[5].text.region.addr++;
	memset(bad[6].text.name, 'x', sizeof(bad[6].text.name));
	for (size_t i = 0; i < COUNT(bad); i++)
		refused(ioctl(fd, TEXTPOKE_IOC_SYMBOLS, &bad[i]));
	must(ioctl(fd, TEXTPOKE_IOC_SYMBOLS, &good));
}

static void abuse_mappings(const struct client *client)
{
	size_t tails = client->layout.tails_size, rings = client->layout.rings_size;
	int fd = client->fd;

	refused(map(fd, rings, PROT_READ | PROT_WRITE, tails));
	refused(map(fd, tails + rings, PROT_READ | PROT_WRITE, 0));
	refused(map(fd, rings + getpagesize(), PROT_READ, tails));
	refused(map(fd, getpagesize(), PROT_READ, tails + rings));
	refused(map(fd, getpagesize(), PROT_READ, 1ULL << 62));
	refused(mprotect(client->control, rings, PROT_READ | PROT_WRITE));
	refused(mremap(client->tails, tails, tails + rings, MREMAP_MAYMOVE));
}

/* Tails near the head, on either side and unaligned, are likelier to mislead than wild ones. */
static void scribble(const struct client *client)
{
	unsigned short seed[3] = { 1, 2, 3 };

	for (int round = 0; round < 200; round++) {
		for (__u32 i = 0; i < client->layout.tails_size / sizeof(__u64); i++) {
			__u64 head = client->control->rings[i % client->layout.nr_rings].head;

			client->tails[i] = head + ((__u64)jrand48(seed) << (round % 4 ? 0 : 32)) +
					   jrand48(seed) % 64;
			if (round % 2)
				client->tails[i] = head + jrand48(seed) % TEXTPOKE_BUFFER_MIN;
		}
		write_file("/proc/testkit", "key70 1");
		must(poll(&(struct pollfd){ .fd = client->fd, .events = POLLIN | POLLPRI }, 1, 0));
		ioctl(client->fd, TEXTPOKE_IOC_RESUME, &(struct textpoke_resume){});
	}
}

static void crowd(void)
{
	int fds[TEXTPOKE_MAX_READERS + 1], result = 0;
	size_t count = 0;

	while (!result && count < COUNT(fds)) {
		fds[count] = open_device();
		result = subscribe(fds[count++], TEXTPOKE_BUFFER_MIN);
	}
	must_refuse(result, "one reader too many");
	while (count)
		close(fds[--count]);
}

static void be_hostile(void)
{
	struct client client = client_open(TEXTPOKE_BUFFER_MIN);

	abuse_order();
	abuse_ioctls(client.fd);
	abuse_symbols(client.fd);
	abuse_mappings(&client);
	scribble(&client);
	crowd();

	/* The mappings outlive the descriptor. */
	close(client.fd);
	memset(client.tails, 0xff, client.layout.tails_size);
	write_file("/proc/testkit", "key70 2");
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "taps")) {
		list_taps();
	} else if (!strcmp(mode, "size")) {
		struct client client = client_open(0);

		printf("%llu\n", client.layout.tails_size + client.layout.rings_size);
	} else if (!strcmp(mode, "hold")) {
		client_open(TEXTPOKE_BUFFER_MIN);
		run_command(argv + 2);
	} else if (!strcmp(mode, "rounds") && argc == 5) {
		run_rounds(strtol(argv[2], NULL, 10), argv[3], argv[4]);
	} else if (!strcmp(mode, "unwind") && argc == 4) {
		fail_each_step(argv[2], argv[3]);
	} else if (!strcmp(mode, "barriers")) {
		time_barriers();
	} else if (!strcmp(mode, "pages")) {
		list_pages();
	} else if (!strcmp(mode, "symbols") && argc == 3) {
		list_symbols(argv[2]);
	} else if (!strcmp(mode, "hostile")) {
		be_hostile();
	} else {
		errx(2, "unknown usage; see the top of device.c");
	}
	return 0;
}

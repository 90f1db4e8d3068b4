// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: filters hold COUNT        loads that many seccomp filters, says "holding", and waits
 *        filters churn THREADS     each thread replaces its socket's filter, over and over
 *        filters flood COUNT       replaces it that often, with 8,000 random bytes each time
 *
 * All run as nobody, and the first two until a signal ends them.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "tool.h"

#define NOBODY	   65534
#define PER_THREAD 250 /* each call that a thread makes runs all its filters */
#define STACK_SIZE (64 << 10)
#define CONSTANTS  2000

static struct sock_filter allow[] = { BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };
static struct sock_fprog program = { COUNT(allow), allow };
static int done[2];

static void *hold(void *count)
{
	must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	for (long left = (long)count; left--;)
		must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	must(write(done[1], "", 1));
	pause();
	return NULL;
}

static void *churn(void *unused)
{
	int fd = must(socket(AF_UNIX, SOCK_DGRAM, 0));

	for (;;)
		must(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof(program)));
	return unused;
}

static int flood(long count)
{
	static struct sock_filter code[CONSTANTS + 1];
	struct sock_fprog large = { COUNT(code), code };
	int fd = must(socket(AF_UNIX, SOCK_DGRAM, 0));

	code[CONSTANTS] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_A, 0);
	while (count--) {
		for (int i = 0; i < CONSTANTS; i++)
			code[i] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_XOR, mrand48());
		must(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &large, sizeof(large)));
	}
	return 0;
}

static void start_thread(void *(*work)(void *), long argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	errno = pthread_create(&thread, &attributes, work, (void *)argument);
	if (errno)
		err(2, "pthread_create");
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	char byte;

	if (count <= 0)
		errx(2, "usage: filters hold COUNT | churn THREADS | flood COUNT");
	must(setuid(NOBODY));
	if (!strcmp(argv[1], "flood"))
		return flood(count);
	must(pipe(done));
	for (; !strcmp(argv[1], "churn") && count; count--)
		start_thread(churn, 0);
	for (; count > 0; count -= PER_THREAD) {
		start_thread(hold, count < PER_THREAD ? count : PER_THREAD);
		must(read(done[0], &byte, 1));
	}
	fputs("holding\n", stderr);
	pause();
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: window COMMAND... | window --mark
 *
 * In the guest: has the plugin trace while the command runs on CPU 0, and keeps
 * CPU 1 going in and out of the kernel.  Writes to the file "clock" the guest's
 * TSC before and after each of the plugin's readings of the host's.
 * With --mark, it only has the plugin log a mark.
 */
#include <sched.h>
#include <signal.h>
#include <x86intrin.h>

#include "tools/tool.h"
#include "trace.h"

#define READINGS 100

#define tell_plugin(magic) asm volatile("nopl %c0(%%rax)" : : "i"(magic) : "memory")

static pid_t busy;

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set));
}

static void read_clocks(void)
{
	FILE *file = must_have(fopen("clock", "w"));

	for (int i = 0; i < READINGS; i++) {
		unsigned long long before = __rdtsc(), after;

		tell_plugin(MAGIC_CLOCK);
		after = __rdtsc();
		fprintf(file, "%llu %llu\n", before, after);
	}
	must(fclose(file));
}

/* The pause keeps the trace to a size that perf decodes in seconds. */
static void keep_busy(void)
{
	move_to(1);
	for (;;) {
		syscall(SYS_getppid);
		for (volatile int i = 0; i < 100000; i++)
			continue;
	}
}

static void close_window(void)
{
	tell_plugin(MAGIC_CLOSE);
	kill(busy, SIGKILL);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: window COMMAND... | window --mark");
	if (!strcmp(argv[1], "--mark")) {
		tell_plugin(MAGIC_MARK);
		return 0;
	}
	move_to(0);
	read_clocks();
	busy = must(fork());
	if (!busy)
		keep_busy();
	must(-atexit(close_window));
	tell_plugin(MAGIC_OPEN);
	run_command(argv + 1);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into perf 5.10, which asks for the kernel's own text pokes only on
 * a processor that has Intel PT: sets that bit in the event that tracks symbols.
 */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

/* dlsym() would tie this to a newer C library than the guest has. */
static long call_kernel(long number, const long *args)
{
	register long r10 asm("r10") = args[3], r8 asm("r8") = args[4], r9 asm("r9") = args[5];

	asm volatile("syscall"
		     : "+a"(number)
		     : "D"(args[0]), "S"(args[1]), "d"(args[2]), "r"(r10), "r"(r8), "r"(r9)
		     : "rcx", "r11", "memory");
	if (number >= 0)
		return number;
	errno = (int)-number;
	return -1;
}

long syscall(long number, ...)
{
	va_list list;
	long args[6];

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open) {
		struct perf_event_attr *attr = (void *)args[0];

		attr->text_poke |= attr->ksymbol;
	}
	return call_kernel(number, args);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into perf 5.10, which asks for the kernel's own text pokes only on
 * a processor that has Intel PT: sets that bit in the event that tracks symbols.
 */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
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
	return real(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

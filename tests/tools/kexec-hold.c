// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: kexec-hold COMMAND...
 *
 * Has a page of zeros loaded as the next kernel while the command runs.  Nothing starts it.
 */
#include <stddef.h> /* which 5.10's header forgets */
#include <linux/kexec.h>

#include "tool.h"

/* This is memory on both kinds of guest. */
#define PLACE 0x50000000UL

int main(int argc __attribute__((unused)), char **argv)
{
	static const char zeros[4096];
	struct kexec_segment segment = { zeros, sizeof(zeros), (void *)PLACE, sizeof(zeros) };

	must(syscall(SYS_kexec_load, PLACE, 1, &segment, KEXEC_ARCH_DEFAULT));
	run_command(argv + 1);
	must(syscall(SYS_kexec_load, 0, 0, NULL, KEXEC_ARCH_DEFAULT));
	return 0;
}

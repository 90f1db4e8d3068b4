/* SPDX-License-Identifier: GPL-2.0-only */
/* What the workload tells the QEMU plugin, and what the plugin logs. */
#ifndef PT_TRACE_H
#define PT_TRACE_H

#include <stdint.h>

/* The workload signals with "nopl MAGIC(%rax)", which any processor ignores. */
#define MAGIC_OPEN  0x74705f01
#define MAGIC_CLOSE 0x74705f02
#define MAGIC_CLOCK 0x74705f03
#define MAGIC_MARK  0x74705f04

#define CPUS 2

enum step_kind {
	STEP_NOT_TAKEN,
	STEP_TAKEN,
	STEP_DIRECT,
	STEP_INDIRECT,
	STEP_INTERRUPT, /* before the instruction at "from" had any effect */
	STEP_ENTER,	/* the kernel */
	STEP_LEAVE,
	STEP_STOP, /* the window closed, with the processor in the kernel */
	STEP_CLOCK,
	STEP_MARK, /* the start or the end of a stretch without change */
};

struct step {
	uint64_t tsc; /* the host's, from which QEMU's differs by a constant */
	uint64_t from, to;
	uint32_t cpu, kind;
};

#endif

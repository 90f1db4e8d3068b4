/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where instructions differ in length, a kprobe's breakpoint or jump covers
 * only the start of what it displaces, and the rest reads as nonsense.  The
 * probe's slot has a copy, which shows where the next instruction starts.
 */
#ifndef QUERY_PROBES_H
#define QUERY_PROBES_H

#include "query/disasm.h"

#define DISPLACED_MAX (2 * INSN_MAX)

/*
 * If @code starts with a probe, returns how many bytes that has displaced, and
 * puts their copy in @original; it may differ in an operand.  Otherwise returns 0.
 */
size_t probe_displaced(struct disasm *disasm, const struct state *state, const struct code *code,
		       u8 original[DISPLACED_MAX]);

/* How far before @place an instruction is known to start: its slot does, or else its function. */
u64 distance_to_boundary(const struct place *place);

#endif

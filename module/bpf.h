/* SPDX-License-Identifier: GPL-2.0-only */
/* Which BPF program or trampoline new code is, and what the kernel calls it. */
#ifndef TEXTPOKE_BPF_H
#define TEXTPOKE_BPF_H

#include "tap.h"

extern const struct tap bpf_taps[];

/* For arch_prepare_bpf_trampoline(), on which an architecture may need a tap of its own. */
void on_bpf_trampoline(struct pt_regs *regs);

#endif

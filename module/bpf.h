/* SPDX-License-Identifier: GPL-2.0-only */
/* Which BPF program or trampoline new code is, and what the kernel calls it. */
#ifndef TEXTPOKE_BPF_H
#define TEXTPOKE_BPF_H

#include "tap.h"

extern const struct tap bpf_taps[];

#endif

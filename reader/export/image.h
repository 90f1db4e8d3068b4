/* SPDX-License-Identifier: GPL-2.0-only */
/* A state as an ELF file, laid out like a vmlinux that was linked where the kernel runs. */
#ifndef EXPORT_IMAGE_H
#define EXPORT_IMAGE_H

#include "model/state.h"

/* @state must follow memory.  @fd is an empty file. */
int image_write(const struct state *state, const struct identity *identity, int fd);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* A state as an ELF file, laid out like a vmlinux that was linked where the kernel runs. */
#ifndef EXPORT_IMAGE_H
#define EXPORT_IMAGE_H

#include "model/state.h"

/* All zeros gives all the code, under the kernel's build id. */
struct image_options {
	const char *build_id;	   /* in hex */
	const struct region *only; /* just this region, which need not be one of the state's */
	bool only_kernel;	   /* just the kernel's own text */
	bool is_apart; /* keep the kernel's text out of ".text", which perf reads from its cache */
};

/* @state must follow memory and symbols.  @fd is an empty file. */
int image_write(const struct state *state, const struct identity *identity,
		const struct image_options *options, int fd);

/* Whether the ELF file at @path has line numbers, and the build id @id, in hex. */
bool is_debug_file(const char *path, const char *id);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads runs of kernel code, and reports them.  Called from taps. */
#ifndef TEXTPOKE_CODE_H
#define TEXTPOKE_CODE_H

#include <linux/module.h>

#include "cause.h"

/* A write that is about to happen, of the bytes at @src or, if that is NULL, of @fill. */
void code_report_write(const struct cause *cause, unsigned long addr, const void *src, u32 fill,
		       size_t len);

/* A write that has happened, over the bytes of which @old is a copy. */
void code_report_written(const struct cause *cause, unsigned long addr, const void *old,
			 size_t len);

/* New code, whose bytes are at @src and are about to be at @addr. */
void code_report_fresh(const struct cause *cause, unsigned long addr, const void *src, size_t size);

/* New code that is in place. */
static inline void code_report_image(const struct cause *cause, unsigned long addr, size_t size)
{
	code_report_fresh(cause, addr, (const void *)addr, size);
}

/*
 * If this is the page that was last reported alone, reports only what has
 * changed in it since.  The kernel builds a page of thunks one thunk at a time.
 */
bool code_report_again(const struct cause *cause, unsigned long addr);

/*
 * A site that takes several steps to patch, in code that another task may be
 * reporting as new.  That report gets none of the steps between.  One at a time.
 */
void code_patch_begin(const struct textpoke_site *site);
void code_report_patch(const struct cause *cause);
void code_patch_end(void);

/* Of a module that is being loaded. */
void code_report_symbols(const struct cause *cause, const struct module *mod);

/* Call for memory that is being freed, and for all of it when the taps detach. */
void code_forget(unsigned long addr, unsigned long size);

#endif

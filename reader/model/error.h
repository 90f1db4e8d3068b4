/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Library code neither prints nor exits.  A function that fails returns an
 * error: a negative int that stands for an errno and one sentence for the user,
 * with the cause and what to do.
 *
 * An error never changes and needs no freeing, so it may be kept while other
 * calls fail.  Ask error_code() which errno it is: "err == -ENOENT" is a bug.
 * A plain negative errno is an error too, and its sentence is strerror()'s.
 */
#ifndef MODEL_ERROR_H
#define MODEL_ERROR_H

#include <errno.h>

/* Negated, an error has its errno in these low bits, and its sentence's index above them. */
#define ERROR_CODE_BITS 12
#define ERROR_CODE_MASK ((1 << ERROR_CODE_BITS) - 1)

/* Once there are this many different sentences, new ones read as strerror(). */
#define ERROR_TEXTS_MAX 4096

/* It exists from the start, since there may be no memory to make it. */
#define ERROR_TEXT_MEMORY 1

/* The positive errno, or 0 if @err is no error. */
static inline int error_code(int err)
{
	return err < 0 ? -err & ERROR_CODE_MASK : 0;
}

/* Of memory or descriptors, which may pass. */
static inline bool is_shortage(int err)
{
	return error_code(err) == ENOMEM || error_code(err) == EMFILE || error_code(err) == ENFILE;
}

const char *error_text(int err);

/* For the macros below.  Only one thread may make errors. */
int error_new(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
int error_wrap(int cause, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Shows the compiler and the analyser that an error is negative. */
static inline int as_error(int err)
{
	return err < 0 ? err : -EIO;
}

/* "return fail(EINVAL, ...)" */
#define fail(code, ...) as_error(error_new(code, __VA_ARGS__))

/* These keep the errno of the error @cause, or errno itself, and append ": " and its sentence. */
#define fail_because(cause, ...) as_error(error_wrap(cause, __VA_ARGS__))
#define fail_errno(...)		 fail_because(-errno, __VA_ARGS__)

/* errno alone, where only the caller knows what was being done and adds it with fail_because(). */
#define fail_plain() as_error(-errno)

#define fail_memory() (-(ERROR_TEXT_MEMORY << ERROR_CODE_BITS | ENOMEM))

#endif

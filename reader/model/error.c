// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "model/error.h"

#define TEXT_MAX 2048

/* Nothing here is ever replaced or freed.  Index 0 is for errors with no sentence of their own. */
static const char *texts[ERROR_TEXTS_MAX] = { [ERROR_TEXT_MEMORY] = "out of memory" };

/* Equal sentences share an index, so a failure that repeats for months takes no more room. */
static int intern(const char *text)
{
	for (int i = 1; i < ERROR_TEXTS_MAX; i++) {
		if (!texts[i])
			texts[i] = strdup(text);
		if (!texts[i])
			break;
		if (!strcmp(texts[i], text))
			return i;
	}
	return 0;
}

static int make(int code, const char *text)
{
	if (code <= 0 || code > ERROR_CODE_MASK)
		code = EIO;
	return -(intern(text) << ERROR_CODE_BITS | code);
}

int error_new(int code, const char *format, ...)
{
	char text[TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return make(code, text);
}

int error_wrap(int cause, const char *format, ...)
{
	char context[TEXT_MAX - 128]; /* a long path must leave room for the cause */
	va_list args;

	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);
	return error_new(error_code(cause), "%s: %s", context, error_text(cause));
}

const char *error_text(int err)
{
	int index = err < 0 ? -err >> ERROR_CODE_BITS : 0;

	if (index < ERROR_TEXTS_MAX && texts[index])
		return texts[index];
	return strerror(error_code(err));
}

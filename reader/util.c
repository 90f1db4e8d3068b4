// SPDX-License-Identifier: GPL-2.0-only
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

static char message[2048];

/* The arguments may include failure(), to wrap it.  Leaves @err in errno. */
void set_failure(int err, bool explain, const char *format, ...)
{
	char text[sizeof(message) - 128];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	snprintf(message, sizeof(message), "%s%s%s", text, explain ? ": " : "",
		 explain ? strerror(err) : "");
	errno = err;
}

const char *failure(void)
{
	return message;
}

int vector_grow(void *items, size_t *room, size_t wanted, size_t item_size)
{
	size_t count = MAX(wanted, *room * 2);
	void *grown;

	memcpy(&grown, items, sizeof(grown));
	grown = reallocarray(grown, count, item_size);
	if (!grown)
		return fail_memory();
	memcpy(items, &grown, sizeof(grown));
	*room = count;
	return 0;
}

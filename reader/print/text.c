// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <unistd.h>

#include "print/text.h"

bool wants_colour(FILE *file)
{
	const char *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(fileno(file)) && !(no_colour && *no_colour) &&
	       !(term && !strcmp(term, "dumb"));
}

void put_colour(struct text *text, enum colour colour)
{
	static const char *const codes[] = {
		[PLAIN] = "\033[m",  [BOLD] = "\033[1m",   [DIM] = "\033[2m",
		[RED] = "\033[31m",  [GREEN] = "\033[32m", [YELLOW] = "\033[33m",
		[CYAN] = "\033[36m",
	};

	if (text->colour)
		put(text, codes[colour]);
}

int text_write(struct text *text, FILE *file)
{
	size_t count = text->count;

	text->count = 0;
	if (text->failed)
		return fail_memory();
	if (count && fwrite(text->items, 1, count, file) != count)
		return fail_errno("cannot write the output");
	return 0;
}

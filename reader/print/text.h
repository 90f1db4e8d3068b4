/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes text to a terminal or a file. */
#ifndef PRINT_TEXT_H
#define PRINT_TEXT_H

#include <stdio.h>

#include "model/text.h"

enum colour {
	PLAIN,
	BOLD,
	DIM,
	RED,
	GREEN,
	YELLOW,
	CYAN,
};

/* Only on a terminal, and not with NO_COLOR or TERM=dumb. */
bool wants_colour(FILE *file);
void put_colour(struct text *text, enum colour colour);

/* Writes the text out and empties it. */
int text_write(struct text *text, FILE *file);

#define TEXT_WRITE_SIZE (64U << 10)

/* For long listings: does so only once that is worth a system call. */
static inline int text_write_if_full(struct text *text, FILE *file)
{
	return text->count >= TEXT_WRITE_SIZE ? text_write(text, file) : 0;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Prints a stream of changes, for "watch" and "log" alike. */
#ifndef PRINT_PRINTER_H
#define PRINT_PRINTER_H

#include <stdio.h>

#include "query/filter.h"

struct printer;

enum print_format {
	PRINT_SUMMARY, /* a line an operation */
	PRINT_SITES,   /* and under it, a line a site */
	PRINT_JSON,    /* an object a site */
};

/* @filter must outlive the printer. */
int printer_open(struct printer **printer, FILE *file, enum print_format format,
		 const struct filter *filter, const struct identity *identity);

/*
 * Takes any event, with the state as it was before that event.  The state
 * needs STATE_SYMBOLS.  With STATE_MEMORY too, a write to part of an
 * instruction shows all of it.
 *
 * Nothing marks the end of an operation, so its line is held back for a while.
 */
int printer_put(struct printer *printer, const struct state *state, const struct event *event);

/* For a listing of several boots, before any event.  @boot_id must outlive the printer. */
void printer_name_boot(struct printer *printer, const char *boot_id, bool is_first);

/* Whether any change has passed the filter. */
bool printer_has_matched(const struct printer *printer);

/* Prints what is held back and flushes the file.  Call it when a live stream goes idle. */
int printer_flush(struct printer *printer);

/* Flushes, and frees the printer whatever happens.  Takes NULL. */
int printer_close(struct printer *printer);

#endif

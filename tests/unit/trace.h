/* SPDX-License-Identifier: GPL-2.0-only */
/* A stream as a list of hashes, so that two can be compared however their events are split. */
#ifndef UNIT_TRACE_H
#define UNIT_TRACE_H

#include "model/event.h"

/* A poke, a symbol, or any other event. */
struct atom {
	u64 hash, time;
	enum event_type type;
	bool baseline, damage;
	u64 since; /* of a loss */
};

struct trace {
	VECTOR(struct atom) atoms;
	char warning[1024];
};

/* An event_sink. */
int trace_add(const struct event *event, void *trace);

/* Adds all that @source has at present. */
void trace_source(struct trace *trace, struct source *source);

/* Starts a trace with all of a journal. */
void trace_journal(struct trace *trace, const char *path, const char *boot);

void trace_drop_baseline(struct trace *trace);
size_t trace_common_start(const struct trace *a, const struct trace *b);
size_t trace_common_end(const struct trace *a, const struct trace *b);
void trace_assert_equal(const struct trace *a, const struct trace *b);
void trace_free(struct trace *trace);

/* Whole files; free() the bytes. */
u8 *load_file(const char *path, size_t *size);
void save_file(const char *path, const void *bytes, size_t size);

/* Writes past @size fail, as on a full disk; Check's own too, so assert sparingly meanwhile. */
void limit_file_size(u64 size);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "journal/journal.h"
#include "trace.h"
#include "unit.h"

static u64 mix(u64 hash, const void *bytes, size_t size)
{
	return bytes ? XXH3_64bits_withSeed(bytes, size, hash) : ~hash;
}

static u64 mix_string(u64 hash, const char *string)
{
	return mix(hash, string, string ? strlen(string) : 0);
}

#define MIX(hash, ...) mix(hash, (u64[]){ __VA_ARGS__ }, sizeof((u64[]){ __VA_ARGS__ }))

static u64 hash_origin(const struct event *event)
{
	u64 hash =
		MIX(0, event->type, event->baseline, event->seq, event->time, event->op,
		    event->mechanism, event->action, event->cpu, event->task.pid, event->task.tid);

	for (u32 i = 0; i < event->nr_frames; i++)
		hash = MIX(hash, event->frames[i]);
	return mix_string(mix_string(hash, event->cause), event->task.comm);
}

static u64 hash_item(u64 hash, const struct event *event, size_t i)
{
	const struct finding *finding = &event->finding;
	const struct region *region = &event->region;
	const struct symbol *symbol;
	const struct poke *poke;

	switch (event->type) {
	case EVENT_POKES:
		poke = &event->pokes.items[i];
		return mix(mix(MIX(hash, poke->addr), poke->old, poke->len), poke->new, poke->len);
	case EVENT_SYMBOLS:
		symbol = &event->symbols.items[i];
		hash = MIX(hash, symbol->addr, (u8)symbol->type);
		return mix_string(mix_string(hash, symbol->name), event->symbols.module);
	case EVENT_REGION_ADD:
	case EVENT_REGION_DEL:
		return mix_string(MIX(hash, region->addr, region->size, region->kind, region->id),
				  region->name);
	case EVENT_LOST:
		return MIX(hash, event->lost.since, event->lost.count, event->lost.reason);
	case EVENT_CLOCK:
		return mix(hash, &event->clocks, sizeof(event->clocks));
	case EVENT_VERIFIED:
		hash = MIX(hash, event->verified.unexplained);
		return event->verified.age ? MIX(hash, event->verified.age) : hash;
	case EVENT_THINNED:
		return MIX(hash, event->thinned);
	case EVENT_FINDING:
		hash = MIX(hash, finding->addr, finding->len, finding->time, finding->good);
		return mix(mix(hash, finding->expected, finding->len), finding->found,
			   finding->len);
	default:
		return hash;
	}
}

int trace_add(const struct event *event, void *context)
{
	struct trace *trace = context;
	struct atom atom = { .time = event->time,
			     .type = event->type,
			     .baseline = event->baseline };
	u64 origin = hash_origin(event);
	size_t count = 1;

	if (event->type == EVENT_POKES)
		count = event->pokes.count;
	if (event->type == EVENT_SYMBOLS)
		count = event->symbols.count;
	if (event->type == EVENT_LOST) {
		atom.damage = event->lost.reason == LOST_DAMAGED;
		atom.since = event->lost.since;
	}
	for (size_t i = 0; i < count; i++) {
		atom.hash = hash_item(origin, event, i);
		assert_ok(vector_push(&trace->atoms, atom));
	}
	return 0;
}

void trace_source(struct trace *trace, struct source *source)
{
	struct event event;
	int status;

	while ((status = source->next(source, &event)) > 0)
		trace_add(&event, trace);
	assert_ok(status);
}

void trace_journal(struct trace *trace, const char *path, const char *boot)
{
	struct journal *journal;

	*trace = (struct trace){};
	assert_ok(journal_open(&journal, path, boot));
	trace_source(trace, journal_source(journal));
	snprintf(trace->warning, sizeof(trace->warning), "%s", journal_warning(journal) ?: "");
	journal_close(journal);
}

void trace_drop_baseline(struct trace *trace)
{
	size_t kept = 0;

	vector_for_each(atom, &trace->atoms)
		if (!atom->baseline)
			trace->atoms.items[kept++] = *atom;
	trace->atoms.count = kept;
}

size_t trace_common_start(const struct trace *a, const struct trace *b)
{
	size_t n = 0;

	while (n < MIN(a->atoms.count, b->atoms.count) &&
	       a->atoms.items[n].hash == b->atoms.items[n].hash)
		n++;
	return n;
}

size_t trace_common_end(const struct trace *a, const struct trace *b)
{
	size_t n = 0;

	while (n < MIN(a->atoms.count, b->atoms.count) &&
	       a->atoms.items[a->atoms.count - 1 - n].hash ==
		       b->atoms.items[b->atoms.count - 1 - n].hash)
		n++;
	return n;
}

void trace_assert_equal(const struct trace *a, const struct trace *b)
{
	ck_assert_uint_eq(trace_common_start(a, b), MAX(a->atoms.count, b->atoms.count));
}

void trace_free(struct trace *trace)
{
	free(trace->atoms.items);
	*trace = (struct trace){};
}

u8 *load_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "re");
	struct stat st;
	u8 *bytes;

	expect(file && !stat(path, &st), "cannot open %s", path);
	*size = st.st_size;
	bytes = malloc(*size + 1);
	expect(bytes && fread(bytes, 1, *size, file) == *size, "cannot read %s", path);
	fclose(file);
	return bytes;
}

void save_file(const char *path, const void *bytes, size_t size)
{
	FILE *file;

	/* Truncating it would make some file systems wait for the disk. */
	remove(path);
	file = fopen(path, "we");
	expect(file && fwrite(bytes, 1, size, file) == size && !fclose(file), "cannot write %s",
	       path);
}

void limit_file_size(u64 size)
{
	signal(SIGXFSZ, SIG_IGN);
	expect(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ size, RLIM_INFINITY }), "setrlimit: %m");
}

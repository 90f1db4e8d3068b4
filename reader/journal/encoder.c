// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "journal/encoder.h"

static ALWAYS_INLINE u8 *put_number(u8 *out, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	return out;
}

static u8 *put_string(u8 *out, const char *string)
{
	out = mempcpy(out, string, strnlen(string, NAME_LEN_MAX));
	*out++ = '\0';
	return out;
}

static u64 name_reference(struct encoder *encoder, const char *name)
{
	u8 *names = encoder->columns[COLUMN_NAMES];
	size_t *used = &encoder->used[COLUMN_NAMES], len;
	u32 *cached;

	if (!name)
		return 0;
	if (encoder->last_name < *used && !strcmp((char *)names + encoder->last_name, name))
		return encoder->last_name + 1;
	len = strnlen(name, NAME_LEN_MAX);
	cached = &encoder->names[XXH3_64bits(name, len) % CACHED_NAMES];
	if (*cached + len >= *used || memcmp(names + *cached, name, len + 1) != 0) {
		*cached = *used;
		*used = put_string(names + *used, name) - names;
	}
	encoder->last_name = *cached;
	return *cached + 1;
}

static ALWAYS_INLINE void store_task(const struct event *event, struct stored_task *task)
{
	memset(task, 0, sizeof(*task));
	task->cpu = event->cpu;
	task->pid = event->task.pid;
	task->tid = event->task.tid;
	memcpy(task->comm, event->task.comm, sizeof(task->comm));
}

/* Entries stay whole until the block is finished. */
static u64 task_reference(struct encoder *encoder, const struct event *event)
{
	static const struct stored_task nobody;
	struct stored_task task;
	u8 *tasks = encoder->columns[COLUMN_TASKS];
	size_t *used = &encoder->used[COLUMN_TASKS];
	u32 *cached = &encoder->tasks[(event->task.tid + event->cpu * 61) % CACHED_TASKS];

	store_task(event, &task);
	if (*cached >= *used || memcmp(tasks + *cached, &task, sizeof(task)) != 0) {
		if (!memcmp(&task, &nobody, sizeof(task)))
			return 0;
		*cached = *used;
		memcpy(tasks + *used, &task, sizeof(task));
		*used += sizeof(task);
	}
	return *cached / sizeof(task) + 1;
}

static ALWAYS_INLINE u64 load_word(const u8 *bytes, unsigned int len)
{
	u64 word = 0;
	u32 head = 0;

	if (len >= 4) {
		memcpy(&head, bytes, 4);
		bytes += 4;
	}
	for (unsigned int i = 0; i < len % 4; i++)
		word |= (u64)bytes[i] << 8 * i;
	return len >= 4 ? word << 32 | head : word;
}

static ALWAYS_INLINE enum prediction put_word(u8 **out, u64 word, u64 before, u64 distance,
					      unsigned int len)
{
	if (word == before)
		return BYTES_SAME;
	if (len > 4 && word == moved_rel32(before, distance, len))
		return BYTES_SAME_REL32;
	if (len == 4 && word == moved_rel26(before, distance))
		return BYTES_SAME_REL26;
	memcpy(*out, &word, sizeof(word));
	*out += len;
	return BYTES_LITERAL;
}

static ALWAYS_INLINE u8 *put_site(u8 *control, u8 *out, const struct poke *poke, struct site *last,
				  unsigned int len)
{
	struct site site = { poke->addr, load_word(poke->old, len), load_word(poke->new, len) };
	u64 distance = site.addr - last->addr;
	unsigned int old = put_word(&out, site.old, last->old, distance, len);
	unsigned int new = put_word(&out, site.new, last->new, distance, len);

	*control = len | old << SITE_OLD_SHIFT | new << SITE_NEW_SHIFT;
	*last = site;
	return out;
}

static u8 *put_span(u8 *control, u8 *out, const struct poke *poke)
{
	*control = poke->old ? SPAN_REWRITTEN : SPAN_FRESH;
	out = put_number(out, poke->len);
	if (poke->old)
		out = mempcpy(out, poke->old, poke->len);
	return mempcpy(out, poke->new, poke->len);
}

/* The recorder's hottest loop: the two usual lengths get code of their own. */
static u8 *put_pokes(u8 *out, const u8 *limit, const struct event *event, u64 addr, size_t *done)
{
	const struct poke *poke = event->pokes.items + *done;
	const struct poke *end = poke + MIN(event->pokes.count - *done, RECORD_ITEMS_MAX);
	struct site last[SITE_LEN_MAX + 1];

	/* Most records are of one site, which has no use for the others. */
	if (end - poke > 1)
		memset(last, 0, sizeof(last));
	else
		last[poke->len % ARRAY_SIZE(last)] = (struct site){};
	for (; poke < end && out < limit; poke++) {
		u8 *control = out;

		out = put_number(out + 1, zigzag(poke->addr - addr));
		addr = poke->addr;
		if (poke->len == 5 && poke->old)
			out = put_site(control, out, poke, &last[5], 5);
		else if (poke->len == 4 && poke->old)
			out = put_site(control, out, poke, &last[4], 4);
		else if (!poke->len || poke->len > POKE_MAX)
			return NULL;
		else if (poke->len <= SITE_LEN_MAX && poke->old)
			out = put_site(control, out, poke, &last[poke->len], poke->len);
		else
			out = put_span(control, out, poke);
	}
	*done = poke - event->pokes.items;
	return out;
}

static u8 *put_symbols(u8 *out, const u8 *limit, const struct event *event, u64 addr, size_t *done)
{
	size_t end = MIN(event->symbols.count, *done + RECORD_ITEMS_MAX);

	for (; *done < end && out < limit; ++*done) {
		const struct symbol *symbol = &event->symbols.items[*done];

		out = put_number(out, zigzag(symbol->addr - addr));
		*out++ = symbol->type;
		out = put_string(out, symbol->name);
		addr = symbol->addr;
	}
	return out;
}

static u8 *put_clocks(u8 *out, const struct textpoke_clocks *clocks)
{
	struct stored_clocks stored = { clocks->perf,	  clocks->monotonic, clocks->monotonic_raw,
					clocks->boottime, clocks->realtime,  clocks->tai };

	return mempcpy(out, &stored, sizeof(stored));
}

static u8 *put_finding(u8 *out, const struct finding *finding, u64 stext)
{
	size_t size = finding->expected ? finding->len : 0;

	out = put_number(out, zigzag(finding->addr - stext));
	out = put_number(out, finding->len);
	out = put_number(out, finding->time);
	out = put_number(out, finding->good);
	*out++ = !!size;
	return size ? mempcpy(mempcpy(out, finding->expected, size), finding->found, size) : out;
}

static u8 *put_cause(struct encoder *encoder, u8 *out, const struct event *event, u64 addr)
{
	u32 nr_frames = MIN(event->nr_frames, TEXTPOKE_MAX_FRAMES);

	*out++ = event->mechanism;
	*out++ = event->action;
	out = put_number(out, name_reference(encoder, event->cause));
	out = put_number(out, nr_frames);
	for (u32 i = 0; i < nr_frames; i++)
		out = put_number(out, zigzag(event->frames[i] - addr));
	return out;
}

static u8 *put_body(struct encoder *encoder, u8 *out, const struct event *event, u64 stext,
		    size_t *done)
{
	const u8 *limit = out + (BLOCK_SPLIT - encoder_size(encoder));

	out = put_cause(encoder, out, event, stext);
	switch (event->type) {
	case EVENT_POKES:
		return event->pokes.count ? put_pokes(out, limit, event, stext, done) : out;
	case EVENT_REGION_ADD:
	case EVENT_REGION_DEL:
		out = put_number(out, zigzag(event->region.addr - stext));
		out = put_number(out, event->region.size);
		out = put_number(out, event->region.kind);
		out = put_number(out, event->region.id);
		return put_number(out, name_reference(encoder, event->region.name));
	case EVENT_LOST:
		out = put_number(out, event->lost.since);
		out = put_number(out, event->lost.count);
		return put_number(out, event->lost.reason);
	case EVENT_SYMBOLS:
		out = put_number(out, name_reference(encoder, event->symbols.module));
		return put_symbols(out, limit, event, stext, done);
	case EVENT_CLOCK:
		return put_clocks(out, &event->clocks);
	case EVENT_VERIFIED:
		out = put_number(out, event->verified.unexplained);
		return event->verified.age ? put_number(out, event->verified.age) : out;
	case EVENT_THINNED:
		return put_number(out, event->thinned);
	case EVENT_FINDING:
		return put_finding(out, &event->finding, stext);
	default:
		return out;
	}
}

/* One byte was left for the size, before @body; few need more. */
static u8 *put_size(u8 *body, u8 *end)
{
	u8 number[10];
	size_t size = end - body, extra = put_number(number, size) - number - 1;

	if (extra)
		memmove(body + extra, body, size);
	put_number(body - 1, size);
	return end + extra;
}

static void put_time(struct encoder *encoder, const struct event *event)
{
	u8 *times = encoder->columns[COLUMN_TIMES], *out = times + encoder->used[COLUMN_TIMES];

	out = put_number(out, zigzag(event->time - encoder->last.time));
	out = put_number(out, task_reference(encoder, event));
	encoder->used[COLUMN_TIMES] = out - times;
}

int encoder_add(struct encoder *encoder, const struct event *event, u64 stext, size_t *done)
{
	struct stamp stamp = { event->seq, event->time, event->op };
	u8 *records = encoder->columns[COLUMN_RECORDS];
	u8 *out = records + encoder->used[COLUMN_RECORDS], *body;

	if (out == records)
		encoder->first = encoder->last = encoder->reach = stamp;
	*out++ = record_type_of(event->type);
	out = put_number(out, zigzag(stamp.seq - encoder->last.seq));
	body = put_number(out, zigzag(stamp.op - encoder->last.op)) + 1;
	out = put_body(encoder, body, event, stext, done);
	if (!out)
		return fail(EINVAL, "a poke must have between 1 and %u bytes", POKE_MAX);
	encoder->used[COLUMN_RECORDS] = put_size(body, out) - records;
	put_time(encoder, event);
	encoder->last = stamp;
	stamp_raise(&encoder->reach, &stamp);
	encoder->contents |= contents_of(event->type);

	if (event->type == EVENT_POKES)
		return *done < event->pokes.count;
	return event->type == EVENT_SYMBOLS && *done < event->symbols.count;
}

/* A column of the @size bytes at @offset in each task's entry. */
static u8 *put_tasks(const struct encoder *encoder, u8 *out, size_t offset, size_t size)
{
	const u8 *entry = encoder->columns[COLUMN_TASKS];
	size_t count = encoder->used[COLUMN_TASKS] / sizeof(struct stored_task);

	out = put_number(out, count * size);
	for (; count--; entry += sizeof(struct stored_task))
		out = mempcpy(out, entry + offset, size);
	return out;
}

size_t encoder_finish(struct encoder *encoder, const struct stamp *reach, u8 payload[ENCODED_MAX])
{
	u8 *out = payload;

	out = put_number(out, reach->seq - encoder->first.seq);
	out = put_number(out, reach->time - encoder->first.time);
	out = put_number(out, reach->op - encoder->first.op);
	out = put_tasks(encoder, out, 0, TASK_HEAD_SIZE);
	for (int i = COLUMN_NAMES; i < COLUMNS; i++) {
		out = put_number(out, encoder->used[i]);
		out = mempcpy(out, encoder->columns[i], encoder->used[i]);
	}
	if (TASK_TAIL_SIZE)
		out = put_tasks(encoder, out, TASK_HEAD_SIZE, TASK_TAIL_SIZE);
	memset(encoder->used, 0, sizeof(encoder->used));
	encoder->contents = 0;
	return out - payload;
}

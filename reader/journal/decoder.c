// SPDX-License-Identifier: GPL-2.0-only
#include <string.h>

#include "journal/decoder.h"

static ALWAYS_INLINE bool is_bad(const struct input *input)
{
	return __builtin_expect(input->at > input->end, 0);
}

static ALWAYS_INLINE bool has_more(const struct input *input)
{
	return input->at < input->end;
}

static ALWAYS_INLINE size_t left(const struct input *input)
{
	return has_more(input) ? input->end - input->at : 0;
}

static ALWAYS_INLINE u64 reject(struct input *input)
{
	input->at = input->end + 1;
	return 0;
}

static ALWAYS_INLINE u8 get_byte(struct input *input)
{
	return *input->at++;
}

static ALWAYS_INLINE u64 get_number(struct input *input)
{
	u64 value = get_byte(input);

	if (__builtin_expect(value < 0x80, 1))
		return value;
#pragma GCC unroll 9
	for (unsigned int shift = 7; shift < 64; shift += 7) {
		u64 byte = get_byte(input);

		/* The 1 cancels the mark that the byte before left. */
		value += (byte - 1) << shift;
		if (byte < 0x80)
			return value;
	}
	return reject(input);
}

/* The next @size bytes; if there are not that many, both inputs are bad. */
static ALWAYS_INLINE struct input get_bytes(struct input *input, u64 size)
{
	const u8 *start = input->at;

	if (is_bad(input) || __builtin_expect(size > (size_t)(input->end - start), 0)) {
		reject(input);
		return *input;
	}
	input->at += size;
	return (struct input){ start, start + size };
}

static const char *get_string(struct input *input)
{
	size_t len = strnlen((const char *)input->at, left(input));

	if (len > NAME_LEN_MAX)
		reject(input);
	return (const char *)get_bytes(input, len + 1).at;
}

/* decoder_start() saw that every name in the column ends. */
static ALWAYS_INLINE const char *get_name(const struct decoder *decoder, struct input *input)
{
	const struct input *names = &decoder->columns[COLUMN_NAMES];
	u64 reference = get_number(input);

	if (reference > (size_t)(names->end - names->at))
		reference = reject(input);
	return reference ? (const char *)names->at + reference - 1 : NULL;
}

static ALWAYS_INLINE u64 get_literal(struct input *input, unsigned int len)
{
	u64 word = load64(input->at);

	input->at += len;
	return word & site_mask(len);
}

static ALWAYS_INLINE u64 get_word(struct input *input, enum prediction prediction, u64 before,
				  u64 distance, unsigned int len)
{
	if (prediction == BYTES_SAME)
		return before;
	if (prediction == BYTES_LITERAL)
		return get_literal(input, len);
	if (prediction == BYTES_SAME_REL32)
		return moved_rel32(before, distance, len);
	return moved_rel26(before, distance);
}

static ALWAYS_INLINE void get_span(struct input *input, u8 control, struct poke *poke)
{
	u64 len = get_number(input);

	if (!len || len > POKE_MAX)
		reject(input);
	poke->len = len;
	poke->old = control & SPAN_REWRITTEN ? get_bytes(input, len).at : NULL;
	poke->new = get_bytes(input, len).at;
}

static ALWAYS_INLINE void get_pokes(struct decoder *decoder, struct input *body,
				    struct event *event)
{
	static const struct site none;
	const struct site *last[SITE_LEN_MAX + 1] = { &none, &none, &none, &none,
						      &none, &none, &none, &none };
	u64 addr = decoder->stext;
	size_t count = 0;

	for (; has_more(body) && count < RECORD_ITEMS_MAX; count++) {
		struct poke *poke = &decoder->pokes[count];
		struct site *site = &decoder->sites[count];
		u8 control = get_byte(body), len = control & SITE_LEN_MAX;
		const struct site *before = last[len];

		addr += unzigzag(get_number(body));
		*poke = (struct poke){ addr, len, (u8 *)&site->old, (u8 *)&site->new };
		if (len) {
			site->addr = addr;
			site->old = get_word(body, control >> SITE_OLD_SHIFT & 3, before->old,
					     addr - before->addr, len);
			site->new = get_word(body, control >> SITE_NEW_SHIFT & 3, before->new,
					     addr - before->addr, len);
			last[len] = site;
		} else {
			get_span(body, control, poke);
		}
		if (addr + poke->len < addr)
			reject(body);
	}
	if (has_more(body))
		reject(body);
	event->pokes.items = decoder->pokes;
	event->pokes.count = count;
}

static void get_symbols(struct decoder *decoder, struct input *body, struct event *event)
{
	u64 addr = decoder->stext;
	size_t count = 0;

	event->symbols.module = get_name(decoder, body) ?: "";
	for (; has_more(body) && count < RECORD_ITEMS_MAX; count++) {
		addr += unzigzag(get_number(body));
		decoder->symbols[count].addr = addr;
		decoder->symbols[count].type = (char)get_byte(body);
		decoder->symbols[count].name = get_string(body);
	}
	if (has_more(body))
		reject(body);
	event->symbols.items = decoder->symbols;
	event->symbols.count = count;
}

static void get_region(const struct decoder *decoder, struct input *body, struct region *region)
{
	u64 kind;

	region->addr = decoder->stext + unzigzag(get_number(body));
	region->size = get_number(body);
	kind = get_number(body);
	region->kind = kind < REGION_KINDS ? kind : REGION_POOL;
	region->id = get_number(body);
	region->name = get_name(decoder, body) ?: "";
	if (region->addr + region->size < region->addr)
		reject(body);
}

static void get_clocks(struct input *body, struct textpoke_clocks *clocks)
{
	struct stored_clocks stored;
	const u8 *bytes = get_bytes(body, sizeof(stored)).at;

	if (is_bad(body))
		return;
	memcpy(&stored, bytes, sizeof(stored));
	*clocks = (struct textpoke_clocks){ stored.perf,     stored.monotonic, stored.monotonic_raw,
					    stored.boottime, stored.realtime,  stored.tai };
}

static void get_finding(const struct decoder *decoder, struct input *body, struct finding *finding)
{
	bool has_bytes;

	finding->addr = decoder->stext + unzigzag(get_number(body));
	finding->len = get_number(body);
	finding->time = get_number(body);
	finding->good = get_number(body);
	has_bytes = get_byte(body);
	finding->expected = has_bytes ? get_bytes(body, finding->len).at : NULL;
	finding->found = has_bytes ? get_bytes(body, finding->len).at : NULL;
	if (finding->addr + finding->len <= finding->addr || (has_bytes && finding->len > POKE_MAX))
		reject(body);
}

/* Takes the input by value, so that the caller's can stay in registers for pokes. */
static bool get_details(struct decoder *decoder, struct input body, struct event *event)
{
	switch (event->type) {
	case EVENT_REGION_ADD:
	case EVENT_REGION_DEL:
		get_region(decoder, &body, &event->region);
		break;
	case EVENT_LOST:
		event->lost.since = get_number(&body);
		event->lost.count = get_number(&body);
		event->lost.reason = get_number(&body);
		event->lost.reserved = 0;
		break;
	case EVENT_SYMBOLS:
		get_symbols(decoder, &body, event);
		break;
	case EVENT_CLOCK:
		get_clocks(&body, &event->clocks);
		break;
	case EVENT_VERIFIED:
		event->verified.unexplained = get_number(&body);
		event->verified.age = has_more(&body) ? get_number(&body) : 0;
		break;
	case EVENT_THINNED:
		event->thinned = get_number(&body);
		break;
	case EVENT_FINDING:
		get_finding(decoder, &body, &event->finding);
		break;
	default:
		break;
	}
	return !is_bad(&body);
}

static ALWAYS_INLINE void get_cause(struct decoder *decoder, struct input *body,
				    struct event *event)
{
	u8 mechanism = get_byte(body), action = get_byte(body);

	event->mechanism = mechanism < TEXTPOKE_MECHANISMS ? mechanism : TEXTPOKE_OTHER;
	event->action = action < TEXTPOKE_ACTIONS ? action : TEXTPOKE_NO_ACTION;
	event->cause = get_name(decoder, body);
	event->frames = decoder->frames;
	event->nr_frames = 0;
	for (u64 count = get_number(body); count && !is_bad(body); count--) {
		u64 frame = decoder->stext + unzigzag(get_number(body));

		if (event->nr_frames < TEXTPOKE_MAX_FRAMES)
			decoder->frames[event->nr_frames++] = frame;
	}
}

static ALWAYS_INLINE void load_task(const struct stored_task *task, struct event *event)
{
	event->cpu = task->cpu;
	event->task.pid = task->pid;
	event->task.tid = task->tid;
	memcpy(event->task.comm, task->comm, sizeof(event->task.comm));
	event->task.comm[sizeof(event->task.comm) - 1] = '\0';
}

/* A tail may be shorter than ours, or longer. */
static ALWAYS_INLINE bool get_task(const struct decoder *decoder, u64 reference,
				   struct event *event)
{
	struct stored_task task = {};
	size_t index = reference - 1;

	if (reference > decoder->nr_tasks)
		return false;
	if (reference)
		memcpy(&task, decoder->columns[COLUMN_TASKS].at + index * TASK_HEAD_SIZE,
		       TASK_HEAD_SIZE);
	if (reference && TASK_TAIL_SIZE)
		memcpy((u8 *)&task + TASK_HEAD_SIZE, decoder->tails + index * decoder->tail_size,
		       decoder->tail_size > TASK_TAIL_SIZE ? TASK_TAIL_SIZE : decoder->tail_size);
	load_task(&task, event);
	return true;
}

static ALWAYS_INLINE bool get_body(struct decoder *decoder, struct input body, struct event *event)
{
	get_cause(decoder, &body, event);
	if (event->type != EVENT_POKES)
		return get_details(decoder, body, event);
	get_pokes(decoder, &body, event);
	return !is_bad(&body);
}

static int malformed(struct decoder *decoder)
{
	decoder->columns[COLUMN_RECORDS] = (struct input){};
	return fail(EBADMSG, "a block of the journal is malformed");
}

int decoder_next(struct decoder *decoder, struct event *event)
{
	struct input records = decoder->columns[COLUMN_RECORDS];
	struct input times = decoder->columns[COLUMN_TIMES], body;
	struct stamp stamp = decoder->stamp;
	struct record_meaning meaning;
	u64 task;

	do {
		if (!has_more(&records)) {
			decoder->columns[COLUMN_RECORDS].at = records.at;
			return 0;
		}
		meaning = meaning_of(get_byte(&records));
		stamp.seq += unzigzag(get_number(&records));
		stamp.op += unzigzag(get_number(&records));
		body = get_bytes(&records, get_number(&records));
		stamp.time += unzigzag(get_number(&times));
		task = get_number(&times);
		if (is_bad(&records) || is_bad(&times))
			return malformed(decoder);
		if (!meaning.contents)
			decoder->met_unknown = true;
	} while (!(meaning.contents & decoder->wanted));

	decoder->columns[COLUMN_RECORDS].at = records.at;
	decoder->columns[COLUMN_TIMES].at = times.at;
	decoder->stamp = stamp;
	event->type = meaning.event;
	event->baseline = decoder->baseline;
	event->seq = stamp.seq;
	event->time = stamp.time;
	event->op = stamp.op;
	if (!get_task(decoder, task, event) || !get_body(decoder, body, event))
		return malformed(decoder);
	return 1;
}

static void find_tasks(struct decoder *decoder, struct input *input)
{
	struct input tails = has_more(input) ? get_bytes(input, get_number(input)) : *input;

	decoder->nr_tasks = left(&decoder->columns[COLUMN_TASKS]) / TASK_HEAD_SIZE;
	decoder->tails = tails.at;
	decoder->tail_size = decoder->nr_tasks ? left(&tails) / decoder->nr_tasks : 0;
}

int decoder_start(struct decoder *decoder, const struct block_header *header, const u8 *payload,
		  size_t size, u64 stext, u8 wanted)
{
	struct input input = { payload, payload + size }, names;

	decoder->stext = stext;
	decoder->wanted = wanted;
	decoder->met_unknown = false;
	decoder->baseline = header->flags & BLOCK_BASELINE;
	decoder->stamp.seq = header->reach.seq - get_number(&input);
	decoder->stamp.time = header->reach.time - get_number(&input);
	decoder->stamp.op = header->reach.op - get_number(&input);
	for (int i = 0; i < COLUMNS; i++)
		decoder->columns[i] = get_bytes(&input, get_number(&input));
	find_tasks(decoder, &input);
	for (names = decoder->columns[COLUMN_NAMES]; has_more(&names);)
		get_string(&names);
	return is_bad(&input) || is_bad(&names) ? malformed(decoder) : 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/* The input is a run of the device's records, which are translated and replayed. */
#include <stdlib.h>
#include <string.h>

#include "record/translate.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void read_all_of(const struct event *event)
{
	static volatile u64 sum;

	sum += event->cause ? strlen(event->cause) : 0;
	for (u32 i = 0; i < event->nr_frames; i++)
		sum += event->frames[i];
	for (size_t i = 0; event->type == EVENT_POKES && i < event->pokes.count; i++) {
		const struct poke *poke = &event->pokes.items[i];

		if (!poke->len || poke->len > POKE_MAX)
			abort();
		sum += poke->new[poke->len - 1] + (poke->old ? poke->old[poke->len - 1] : 0);
	}
}

static void take(struct translator *translator, struct state *state,
		 const struct textpoke_record *record)
{
	struct event event;

	if (translator_feed(translator, record))
		return;
	while (translator_next(translator, state, &event) > 0) {
		read_all_of(&event);
		if (state_apply(state, &event))
			return;
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct translator *translator;
	struct textpoke_record header;
	struct state state;

	if (state_init(&state, STATE_MEMORY | STATE_SYMBOLS) || translator_open(&translator, true))
		abort();
	while (size >= sizeof(header)) {
		struct textpoke_record *record;

		/* Sizes are cut down, so that most records are plausible and some are not. */
		memcpy(&header, data, sizeof(header));
		header.body_size %= 1024;
		header.size = MIN(sizeof(header) + header.size % 1024, size) & ~7U;

		/* On the heap by itself, where reading past its end is noticed. */
		record = malloc(header.size);
		if (!record)
			abort();
		memcpy(record, data, header.size);
		*record = header;
		take(translator, &state, record);
		free(record);
		data += header.size;
		size -= header.size;
	}
	translator_close(translator);
	state_free(&state);
	return 0;
}

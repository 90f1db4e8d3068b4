// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "print/date.h"
#include "print/json.h"

void json_begin(struct text *text, const char *type)
{
	put(text, "{\"type\":\"");
	put(text, type);
	put(text, "\"");
}

void json_seconds(struct text *text, const char *key, u64 time)
{
	json_key(text, key);
	put(text, "\"");
	put_seconds(text, time);
	put(text, "\"");
}

void json_time(struct text *text, u64 time, s64 wall)
{
	json_seconds(text, "time", time);
	if (!wall)
		return;
	put(text, ",\"date\":\"");
	put_iso_date(text, wall);
	put(text, "\"");
}

void json_boot(struct text *text, const char *boot_id)
{
	if (boot_id)
		json_string(text, "boot", boot_id);
}

void json_author(struct text *text, const struct event *event)
{
	json_number(text, "op", event->op);
	json_string(text, "mechanism", mechanism_name(event->mechanism));
	json_string(text, "action", event->action ? action_name(event->action) : NULL);
	json_string(text, "cause", event->cause);
	json_number(text, "cpu", event->cpu);
	json_number(text, "pid", event->task.pid);
	json_number(text, "tid", event->task.tid);
	json_string(text, "comm", event->task.comm);
}

void json_stack(struct text *text, const struct state *state, const struct event *event)
{
	for (u32 i = 0; i < event->nr_frames; i++) {
		put(text, i ? "\",\"" : ",\"stack\":[\"");
		put_place(text, state, event->frames[i], put_json);
	}
	if (event->nr_frames)
		put(text, "\"]");
}

/* With no @place, the address stands in for the symbol. */
static void json_located(struct text *text, u64 addr, const struct place *place)
{
	put(text, ",\"addr\":\"");
	put_hex(text, addr);
	put(text, "\",\"symbol\":\"");
	if (place)
		put_located(text, place, put_json);
	else
		put_hex(text, addr);
	put(text, "\"");
	if (place && place->module)
		json_string(text, "module", place->module);
}

void json_place(struct text *text, const struct state *state, u64 addr)
{
	struct place place;

	json_located(text, addr, state_locate(state, addr, &place) ? &place : NULL);
}

void json_region(struct text *text, const struct region *region)
{
	json_located(text, region->addr,
		     *region->name ? &(struct place){ .name = region->name } : NULL);
	json_string(text, "name", region->name);
	json_number(text, "size", region->size);
	json_string(text, "kind", kind_name(region->kind));
	if (region->id)
		json_number(text, "id", region->id);
}

void json_insns(struct text *text, const char *key, struct disasm *disasm,
		const struct state *state, const struct code *code)
{
	struct text insns = {};

	put_insns(&insns, disasm, state, code);
	json_string(text, key, text_string(&insns));
	text->failed |= insns.failed;
	free(insns.items);
}

void json_lost(struct text *text, const struct textpoke_lost *lost)
{
	json_seconds(text, "since", lost->since);
	json_number(text, "count", lost->count);
	json_string(text, "reason", reason_name(lost->reason));
}

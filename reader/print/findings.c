// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "print/compare.h"
#include "print/date.h"
#include "print/findings.h"
#include "print/json.h"

static void put_moment(struct text *text, const struct timeline *timeline, u64 time)
{
	char when[TIME_MAX];

	put(text, format_time(timeline_clocks(timeline, time), time, when));
}

static int put_finding(struct text *text, struct disasm *disasm, const struct state *state,
		       const struct timeline *timeline, const struct finding *finding)
{
	struct difference change = { .addr = finding->addr,
				     .len = finding->len,
				     .old = finding->expected,
				     .new = finding->found };
	int err = 0;

	if (finding->expected) {
		put(text, "unexplained change at ");
		put_place(text, state, finding->addr, put_name);
		put_format(text, " (0x%" PRIx64 "), expected and found:\n", finding->addr);
		err = put_differences(text, disasm, state, &change);
	} else {
		put_format(text,
			   "unexplained executable region at 0x%" PRIx64 ", %" PRIu64 " bytes\n",
			   finding->addr, finding->len);
	}
	put(text, "    last known good ");
	put(text, finding->good ? "at " : "when recording began; the history starts at ");
	put_moment(text, timeline, finding->good ?: timeline->first);
	put(text, "\n    first found at ");
	put_moment(text, timeline, finding->time);
	put(text, "\n");
	return err;
}

static void json_finding(struct text *text, const struct state *state,
			 const struct timeline *timeline, const struct finding *finding)
{
	json_begin(text, "finding");
	json_time(text, finding->time, (s64)timeline_to_realtime(timeline, finding->time));
	if (finding->good)
		json_seconds(text, "since", finding->good);
	else
		json_string(text, "since", NULL);
	json_place(text, state, finding->addr);
	json_number(text, "size", finding->len);
	json_bytes(text, "old", finding->expected, finding->expected ? finding->len : 0);
	json_bytes(text, "new", finding->found, finding->found ? finding->len : 0);
	json_end(text);
}

int print_findings(FILE *file, bool json, const finding_vector *findings, struct replay *replay,
		   const struct timeline *timeline)
{
	struct text text = { .colour = !json && wants_colour(file) };
	const struct state *state = replay_state(replay);
	struct disasm *disasm = NULL;
	int err = disasm_open(&disasm, replay_identity(replay)->machine);

	for (size_t i = 0; !err && i < findings->count; i++) {
		if (json)
			json_finding(&text, state, timeline, &findings->items[i]);
		else
			err = put_finding(&text, disasm, state, timeline, &findings->items[i]);
		err = err ?: text_write(&text, file);
	}
	disasm_close(disasm);
	free(text.items);
	return err;
}

static void put_summary(struct text *text, const struct summary *summary)
{
	if (summary->unchecked)
		put_format(text,
			   "%" PRIu64 " bytes of code with no name were not compared: "
			   "the history left them out during a flood of classic filters\n",
			   summary->unchecked);
	put_format(text, "%" PRIu64 " bytes of code compared: %" PRIu64 " unexplained change%s",
		   summary->compared, summary->unexplained, summary->unexplained == 1 ? "" : "s");
	if (summary->accepted)
		put_format(text, ", %" PRIu64 " accepted now", summary->accepted);
	if (summary->resynced)
		put_format(text, ", %" PRIu64 " accepted by resync", summary->resynced);
	put(text, "\n");
}

static void json_summary(struct text *text, const struct summary *summary)
{
	json_begin(text, "verdict");
	json_number(text, "compared", summary->compared);
	json_number(text, "unchecked", summary->unchecked);
	json_number(text, "unexplained", summary->unexplained);
	json_number(text, "accepted", summary->accepted);
	json_number(text, "resynced", summary->resynced);
	json_end(text);
}

int print_summary(FILE *file, bool json, const struct summary *summary)
{
	struct text text = {};
	int err;

	if (json)
		json_summary(&text, summary);
	else
		put_summary(&text, summary);
	err = text_write(&text, file);
	free(text.items);
	return err;
}

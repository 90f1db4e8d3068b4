// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <unistd.h>

#include "cmd/query.h"
#include "print/compare.h"
#include "print/date.h"
#include "print/printer.h"
#include "record/verify.h"
#include "target/device.h"

struct waiting {
	int device;
	int waited_ms;
};

static int refuse_if_blind(int device)
{
	int blind = device_is_blind(device);

	if (blind <= 0)
		return blind;
	return fail(EAGAIN, "the hooks are disarmed, so changes are being lost; "
			    "'textpoke status' says why and what to do");
}

static int wait_for_recorder(void *context)
{
	struct waiting *waiting = context;

	return journal_nap(&waiting->waited_ms) ?: refuse_if_blind(waiting->device);
}

/* The second pass over the history, for what only a full account needs. */
struct account {
	const struct verdict *verdict;
	u64 *written; /* for each finding, the time of the last change there */
	u64 compared; /* the last time at which replay and kernel were found to agree */
	struct printer *printer;
	u64 accepted;
};

static void note_write(struct account *account, const struct poke *poke, u64 time)
{
	const struct finding *findings = account->verdict->findings.items;
	size_t count = account->verdict->findings.count;
	size_t at = count_leading(i, count, findings[i].addr + findings[i].len <= poke->addr);

	for (; at < count && findings[at].addr < poke->addr + poke->len; at++)
		account->written[at] = time;
}

static int take_account(struct account *account, const struct state *state,
			const struct event *event)
{
	if (event->type == EVENT_RESYNCED ||
	    (event->type == EVENT_VERIFIED && !event->verified.unexplained))
		account->compared = event->time;
	if (!event_changes(event))
		return 0;
	for (size_t i = 0; event->type == EVENT_POKES && i < event->pokes.count; i++)
		note_write(account, &event->pokes.items[i], event->time);
	if (event->mechanism != TEXTPOKE_RESYNC)
		return 0;
	if (!account->accepted)
		puts("Accepted by a resync after a loss, and so of unknown cause:");
	account->accepted += event_changes(event);
	return printer_put(account->printer, state, event);
}

/* Lists the resyncs on the way, and ends with the state's symbols in place. */
static int review(struct replay *replay, u64 last_seq, struct account *account)
{
	static const struct filter everything;
	const struct event *event;
	int result = printer_open(&account->printer, stdout, PRINT_SITES, &everything,
				  replay_identity(replay));

	while (!result && (result = replay_peek(replay, &event)) > 0 && event->seq <= last_seq)
		result = take_account(account, replay_state(replay), event) ?:
				 MIN(replay_next(replay, &event), 0);
	return printer_close(account->printer) ?: MIN(result, 0);
}

static int put_finding(struct text *text, struct disasm *disasm, const struct state *state,
		       const struct verdict *verdict, const struct finding *finding)
{
	u8 expected[MEMORY_PAGE], found[MEMORY_PAGE];
	struct difference change = {
		.addr = finding->addr, .len = finding->len, .old = expected, .new = found
	};

	put(text, "unexplained change at ");
	put_place(text, state, finding->addr, put_name);
	put(text, ", expected and found:\n");
	memory_read(state->memory, change.addr, expected, change.len);
	memory_read(verdict->found, change.addr, found, change.len);
	return put_differences(text, disasm, state, &change);
}

static int print_findings(struct replay *replay, const struct timeline *timeline,
			  const struct account *account)
{
	struct text text = { .colour = wants_colour(stdout) };
	const struct verdict *verdict = account->verdict;
	struct disasm *disasm = NULL;
	int err = disasm_open(&disasm, replay_identity(replay)->machine);

	for (size_t i = 0; !err && i < verdict->findings.count; i++) {
		const struct finding *finding = &verdict->findings.items[i];
		u64 good = MAX(account->written[i], account->compared);
		char when[TIME_MAX];

		if (!finding->expected)
			put_format(&text,
				   "unexplained executable region at 0x%" PRIx64 ", %" PRIu64
				   " bytes\n",
				   finding->addr, finding->len);
		else
			err = put_finding(&text, disasm, replay_state(replay), verdict, finding);
		put_format(&text, "    last known good %s %s\n",
			   good ? "at" : "when recording began; the history starts at",
			   format_time(timeline_clocks(timeline, good ?: timeline->first),
				       good ?: timeline->first, when));
		err = err ?: text_write(&text, stdout);
	}
	disasm_close(disasm);
	free(text.items);
	return err;
}

static int explain(struct query *query, const struct verdict *verdict, u64 *accepted)
{
	struct account account = { .verdict = verdict };
	struct timeline timeline = { 0 };
	struct replay *replay = NULL;
	int err = timeline_read(&timeline, query->path, query->boot);

	if (!err && (verdict->findings.count || timeline.gaps.count)) {
		account.written = calloc(verdict->findings.count + 1, sizeof(*account.written));
		err = account.written ? 0 : fail_memory();
		if (!err)
			err = replay_open(&replay, query->path, query->boot,
					  STATE_MEMORY | STATE_SYMBOLS);
		err = err ?: review(replay, replay_state(query->replay)->seq, &account);
		err = err ?: print_findings(replay, &timeline, &account);
	}
	*accepted = account.accepted;
	replay_close(replay);
	timeline_free(&timeline);
	free(account.written);
	return err;
}

static int conclude(struct query *query, const struct verdict *verdict)
{
	const struct state *state = replay_state(query->replay);
	size_t count = verdict->findings.count;
	char when[TIME_MAX];
	u64 accepted;
	int err = explain(query, verdict, &accepted);

	if (err)
		return err;
	printf("%" PRIu64 " bytes of code compared: %zu unexplained change%s", verdict->size, count,
	       count == 1 ? "" : "s");
	if (accepted)
		printf(", %" PRIu64 " accepted by resync", accepted);
	putchar('\n');
	if (count && !journal_is_growing(replay_journal(query->replay)))
		note("this recording ended at %s, so it explains no later change",
		     format_time(&state->clocks, state->time, when));
	return count ? EXIT_FINDING : EXIT_SUCCESS;
}

static int verify_journal(struct query *query)
{
	struct waiting waiting = { .device = device_open() };
	struct verdict verdict = { 0 };
	int result;

	if (waiting.device < 0)
		return waiting.device;
	result = verify(waiting.device, query->replay, wait_for_recorder, &waiting, &verdict);
	if (!result && verdict.findings.count)
		result = refuse_if_blind(waiting.device);
	result = result ?: conclude(query, &verdict);
	verdict_free(&verdict);
	close(waiting.device);
	return result;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { OPTIONS_END };
	struct query query = { 0 };

	next_option(argc, argv, "", options);
	return query_close(&query, query_open(&query, argc - optind, argv + optind, STATE_MEMORY) ?:
					   verify_journal(&query));
}

const struct command verify_command = {
	.name = "verify",
	.summary = "compare a journal with the running kernel",
	.help = "usage: textpoke verify [JOURNAL]\n"
		"\n"
		"Replays the journal and compares the result with all of the running kernel's\n"
		"code.  Exits 1 if there is a change, or an executable region, that the journal\n"
		"does not explain.  What a resync accepted after a loss is listed, but is no\n"
		"finding.  This finds stray and unrecorded writes; it is no defence against a\n"
		"kernel that lies.\n"
		"\n" JOURNAL_HELP "\n"
		"Examples:\n"
		"  textpoke verify\n"
		"  textpoke record -o test.journal -- sh -c './run-tests; textpoke verify test.journal'\n",
	.run = run,
};

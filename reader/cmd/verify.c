// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "cmd/query.h"
#include "print/date.h"
#include "print/findings.h"
#include "print/printer.h"
#include "record/request.h"
#include "target/running.h"

enum {
	OPTION_ACCEPT = OPTION_OWN,
	OPTION_JSON,
};

struct verification {
	struct query query;
	bool accept, json;
	struct target *target;
	int waited_ms;
	struct verdict verdict;
	u64 seq;      /* of the history, where it was compared */
	u64 resynced; /* changes that resyncs took in */
};

static int refuse_if_blind(struct target *target)
{
	int blind = target->ops->is_blind(target);

	if (blind <= 0)
		return blind;
	return fail(EAGAIN, "the taps are disarmed, so changes are being lost; "
			    "'textpoke status' says why and what to do");
}

static int wait_for_recorder(void *context)
{
	struct verification *verification = context;

	return journal_nap(&verification->waited_ms) ?: refuse_if_blind(verification->target);
}

static bool is_growing(const struct verification *verification)
{
	return journal_is_growing(replay_journal(verification->query.replay));
}

static int ask_recorder(struct verification *verification, const struct request *request)
{
	verification->waited_ms = 0;
	return request_make(verification->target, verification->query.path, request,
			    verification->query.replay, wait_for_recorder, verification);
}

/* What only we have seen would be taken in by the next resync. */
static void have_news_noted(struct verification *verification)
{
	const struct verdict *verdict = &verification->verdict;
	u64 noted = replay_state(verification->query.replay)->unexplained;
	int err;

	if ((!verdict->news.count && verdict->findings.count == noted) || !is_growing(verification))
		return;
	err = ask_recorder(verification, &(struct request){ .asks = ASKS_TO_VERIFY });
	if (err)
		note("this result is not in the history yet: %s", error_text(err));
}

static int have_findings_accepted(struct verification *verification)
{
	struct request request = { .asks = ASKS_TO_ACCEPT,
				   .digest = verdict_digest(&verification->verdict) };
	int err;

	if (!is_growing(verification))
		return fail(ESRCH,
			    "nothing was accepted, since nobody is recording in %s; "
			    "start the daemon, and try again",
			    verification->query.path);
	err = ask_recorder(verification, &request);
	if (err)
		return fail_because(err, "cannot tell whether the findings were accepted");
	if (replay_state(verification->query.replay)->unexplained)
		return fail(EAGAIN, "nothing was accepted, since the findings have just changed; "
				    "run this again");
	return 0;
}

/* A change that was recorded in a place, or a resync, shows that it was still good then. */
static void note_good(finding_vector *findings, u64 addr, u64 len, u64 time)
{
	struct finding *all = findings->items;
	size_t at = count_leading(i, findings->count, all[i].addr + all[i].len <= addr);

	for (; at < findings->count && all[at].addr < addr + len; at++)
		if (time < all[at].time)
			all[at].good = MAX(all[at].good, time);
}

static int review_event(struct verification *verification, struct printer *printer,
			const struct state *state, const struct event *event)
{
	finding_vector *findings = &verification->verdict.findings;

	if (event->type == EVENT_RESYNCED)
		note_good(findings, 0, UINT64_MAX, event->time);
	if (!event_changes(event) || event->mechanism == TEXTPOKE_UNEXPLAINED)
		return 0;
	for (size_t i = 0; event->type == EVENT_POKES && i < event->pokes.count; i++)
		note_good(findings, event->pokes.items[i].addr, event->pokes.items[i].len,
			  event->time);
	if (event->mechanism != TEXTPOKE_RESYNC || is_own_change(event))
		return 0;
	if (!verification->resynced && !verification->json)
		puts("Accepted by a resync after a loss, and so of unknown cause:");
	verification->resynced += event_changes(event);
	return verification->json ? 0 : printer_put(printer, state, event);
}

/* A second pass over the history, which lists the resyncs and ends with the symbols in place. */
static int review(struct verification *verification, struct replay *replay)
{
	static const struct filter everything;
	struct printer *printer = NULL;
	const struct event *event;
	int status =
		printer_open(&printer, stdout, PRINT_SITES, &everything, replay_identity(replay));

	while (status >= 0 && (status = replay_peek(replay, &event)) > 0 &&
	       event->seq <= verification->seq)
		status = review_event(verification, printer, replay_state(replay), event) ?:
				 replay_next(replay, &event);
	return printer_close(printer) ?: MIN(status, 0);
}

static int explain(struct verification *verification)
{
	const finding_vector *findings = &verification->verdict.findings;
	const struct timeline *timeline;
	struct replay *replay = NULL;
	int err = replay_timeline(verification->query.replay, &timeline);

	if (err || (!findings->count && !timeline->gaps.count))
		return err;
	err = query_reopen(&verification->query, STATE_MEMORY | STATE_SYMBOLS, &replay);
	err = err ?: review(verification, replay);
	err = err ?: print_findings(stdout, verification->json, findings, replay, timeline);
	replay_close(replay);
	return err;
}

static int report(struct verification *verification)
{
	const struct state *state = replay_state(verification->query.replay);
	const struct verdict *verdict = &verification->verdict;
	struct summary summary = { verdict->size, verdict->unchecked, verdict->findings.count, 0,
				   0 };
	char when[TIME_MAX];
	int err;

	if (!verification->accept || !verdict->findings.count)
		have_news_noted(verification);
	err = explain(verification);
	if (!err && verification->accept && verdict->findings.count) {
		err = have_findings_accepted(verification);
		SWAP(summary.accepted, summary.unexplained);
	}
	summary.resynced = verification->resynced;
	err = err ?: print_summary(stdout, verification->json, &summary);
	if (err)
		return err;
	if (summary.unexplained && !is_growing(verification))
		note("this recording ended at %s, so it explains no later change",
		     format_time(&state->clocks, state->time, when));
	return summary.unexplained ? EXIT_FINDING : EXIT_SUCCESS;
}

/* A file was meant to end, and may be asked what has changed since.  A daemon's history was not. */
static int refuse_if_daemon_is_down(const struct verification *verification)
{
	const struct state *state = replay_state(verification->query.replay);
	char when[TIME_MAX];
	struct stat st;

	if (is_growing(verification) || stat(verification->query.path, &st) || !S_ISDIR(st.st_mode))
		return 0;
	return fail(ESRCH,
		    "the code has changed since the daemon stopped, at %s, and nothing tells how; "
		    "start it, and 'textpoke log --mechanism resync' lists the difference",
		    format_time(&state->clocks, state->time, when));
}

static int verify_journal(struct verification *verification)
{
	struct replay *replay = verification->query.replay;
	int status = running_open(&verification->target);

	if (status)
		return status;
	status = verify(verification->target, replay, wait_for_recorder, verification,
			&verification->verdict);
	verification->seq = replay_state(replay)->seq;
	if (!status && verification->verdict.news.count)
		status = refuse_if_blind(verification->target) ?:
				 refuse_if_daemon_is_down(verification);
	status = status ?: report(verification);
	verdict_free(&verification->verdict);
	target_close(verification->target);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "accept", no_argument, NULL, OPTION_ACCEPT },
		{ "json", no_argument, NULL, OPTION_JSON },
		OPTIONS_END,
	};
	struct verification verification = { .query.about_present = true };
	struct query *query = &verification.query;
	int option, status;

	while ((option = next_option(argc, argv, "", options)) != -1) {
		verification.accept |= option == OPTION_ACCEPT;
		verification.json |= option == OPTION_JSON;
	}
	status = query_open(query, argc - optind, argv + optind, STATE_MEMORY) ?:
			 verify_journal(&verification);
	return query_close(query, status);
}

const struct command verify_command = {
	.name = "verify",
	.summary = "compare a journal with the running kernel",
	.help = "usage: textpoke verify [OPTION...] [JOURNAL]\n"
		"\n"
		"Replays the journal and compares the result with all of the running kernel's\n"
		"code.  Exits 1 if there is a change, or an executable region, that the journal\n"
		"does not explain.  While the journal is being written, such a finding goes into\n"
		"it, and stands until the bytes are restored or freed, or somebody accepts it.\n"
		"What a resync took in after a loss is listed, but is no finding.  This finds\n"
		"stray and unrecorded writes; it is no defence against a kernel that lies.\n"
		"\n"
		"      --accept          record that you have seen the findings that this prints,\n"
		"                        and take their bytes as good from now on\n"
		"      --json            print an object a finding, and one for the verdict\n"
		"\n" JOURNAL_HELP "\n"
		"Examples:\n"
		"  textpoke verify\n"
		"  textpoke verify --accept\n"
		"  textpoke record -o test.journal -- sh -c './run-tests; textpoke verify test.journal'\n",
	.run = run,
};

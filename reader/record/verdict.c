// SPDX-License-Identifier: GPL-2.0-only
#include <xxhash.h>

#include "record/verdict.h"

struct telling {
	const struct verdict *verdict;
	const struct event *model;
	event_sink *sink;
	void *context;
};

void verdict_free(struct verdict *verdict)
{
	findings_free(&verdict->findings);
	findings_free(&verdict->news);
	memory_close(verdict->found);
	*verdict = (struct verdict){};
}

u64 verdict_digest(const struct verdict *verdict)
{
	u64 digest = 0;

	vector_for_each(finding, &verdict->findings) {
		u64 place[] = { finding->addr, finding->len };

		digest = XXH3_64bits_withSeed(place, sizeof(place), digest);
		if (finding->found)
			digest = XXH3_64bits_withSeed(finding->found, finding->len, digest);
	}
	return digest;
}

static bool is_still_news(const struct finding *news, const struct memory *memory)
{
	const u8 *page = memory_page(memory, news->addr - news->addr % MEMORY_PAGE);

	if (!news->expected)
		return !page;
	return page && !memcmp(page + news->addr % MEMORY_PAGE, news->expected, news->len);
}

static bool are_same_bytes(const u8 *a, const u8 *b, size_t len)
{
	return a && b ? !memcmp(a, b, len) : a == b;
}

static bool are_same_findings(const finding_vector *left, const finding_vector *right)
{
	if (left->count != right->count)
		return false;
	for (size_t i = 0; i < left->count; i++) {
		const struct finding *a = &left->items[i], *b = &right->items[i];

		if (a->addr != b->addr || a->len != b->len ||
		    !are_same_bytes(a->expected, b->expected, a->len) ||
		    !are_same_bytes(a->found, b->found, a->len))
			return false;
	}
	return true;
}

/* Nobody is known to have done what was found, so only an acceptance has a task. */
static struct event new_event(const struct telling *telling, enum event_type type,
			      enum textpoke_action action)
{
	const struct event *model = telling->model;
	struct event event = { .type = type, .seq = model->seq, .time = model->time };

	if (action == TEXTPOKE_ACCEPTED)
		event.task = model->task;
	if (action) {
		event.op = model->op + 1 + (action - TEXTPOKE_FOUND);
		event.mechanism = TEXTPOKE_UNEXPLAINED;
		event.action = action;
	}
	return event;
}

static int send_poke(const struct telling *telling, enum textpoke_action action, struct poke poke)
{
	struct event event = new_event(telling, EVENT_POKES, action);

	event.pokes.count = 1;
	event.pokes.items = &poke;
	return telling->sink(&event, telling->context);
}

static int send_pages(const struct telling *telling, const struct finding *pages)
{
	struct event event = new_event(telling, EVENT_REGION_ADD, TEXTPOKE_FOUND);
	int err;

	event.region = (struct region){ pages->addr, pages->len, REGION_POOL, 0, "unexplained" };
	err = telling->sink(&event, telling->context);
	for (u64 addr = pages->addr; !err && addr - pages->addr < pages->len; addr += MEMORY_PAGE)
		err = send_poke(telling, TEXTPOKE_FOUND,
				(struct poke){ addr, MEMORY_PAGE, NULL,
					       memory_page(telling->verdict->found, addr) });
	return err;
}

static int send_news(const struct telling *telling, const struct finding *news)
{
	bool wrong = findings_overlap(&telling->verdict->findings, news);

	if (!news->expected)
		return send_pages(telling, news);
	return send_poke(telling, wrong ? TEXTPOKE_FOUND : TEXTPOKE_RESTORED,
			 (struct poke){ news->addr, news->len, news->expected, news->found });
}

/* It changes no byte, but shows in the history where and by whom. */
static int send_acceptance(const struct telling *telling, const struct finding *finding)
{
	const u8 *bytes = finding->found ?: memory_page(telling->verdict->found, finding->addr);

	return send_poke(
		telling, TEXTPOKE_ACCEPTED,
		(struct poke){ finding->addr, MIN(finding->len, MEMORY_PAGE), bytes, bytes });
}

static int send_finding(const struct telling *telling, const struct finding *finding)
{
	struct event event = new_event(telling, EVENT_FINDING, TEXTPOKE_NO_ACTION);

	event.finding = *finding;
	return telling->sink(&event, telling->context);
}

static int send_each(const struct telling *telling, const finding_vector *findings,
		     int (*send)(const struct telling *telling, const struct finding *finding))
{
	int err = 0;

	for (size_t i = 0; !err && i < findings->count; i++)
		err = send(telling, &findings->items[i]);
	return err;
}

int verdict_describe(const struct verdict *verdict, const struct state *history,
		     const struct event *model, event_sink *sink, void *context)
{
	struct telling telling = { verdict, model, sink, context };
	struct event verified = new_event(&telling, EVENT_VERIFIED, TEXTPOKE_NO_ACTION);
	int err = 0;

	verified.task = model->task;
	vector_for_each(news, &verdict->news)
		if (!is_still_news(news, history->memory))
			return fail(EAGAIN, "the code keeps changing where it is unexplained");

	/* The findings come first: a journal that ends between the two must not pass for clean. */
	if (!are_same_findings(&verdict->findings, &history->findings))
		err = send_each(&telling, &verdict->findings, send_finding);
	err = err ?: send_each(&telling, &verdict->news, send_news);
	if (model->action == TEXTPOKE_ACCEPTED)
		err = err ?: send_each(&telling, &verdict->findings, send_acceptance);
	else
		verified.verified.unexplained = verdict->findings.count;
	return err ?: sink(&verified, context);
}

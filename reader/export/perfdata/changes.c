// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <xxhash.h>

#include "export/perfdata/changes.h"
#include "model/blank.h"
#include "model/classic.h"

/* How long before its first record perf may have copied the kernel's code. */
#define COPY_TIME (60 * NSEC_PER_SEC)

struct gatherer {
	struct changes *changes;
	const struct clock *clock;
	struct state *state;  /* the replay's, as it is before the event in hand */
	struct regions *live; /* once begun; an id is the index of a life */
	function_list early;  /* those of init text, which come before its region */
	u64 time, op;
	size_t gap; /* the next to report */
	bool in_baseline, past_baseline;

	/* The one byte of the kernel image that is needed though it may never change. */
	bool has_stext;
	u8 stext_byte;
};

static int compare_sites(const void *a, const void *b)
{
	return COMPARE(((const struct stale_site *)a)->addr, ((const struct stale_site *)b)->addr);
}

void sites_fold(struct changes *changes)
{
	struct stale_site *last = changes->sites.items;

	if (!changes->sites.count)
		return;
	vector_sort(&changes->sites, compare_sites);
	for (struct stale_site *site = last + 1; site < changes->sites.items + changes->sites.count;
	     site++) {
		if (site->addr != last->addr) {
			*++last = *site;
			continue;
		}
		last->sum ^= site->sum;
		last->len = MAX(last->len, site->len);
		last->is_needed |= site->is_needed;
		last->is_unsteady |= site->is_unsteady;
	}
	changes->sites.count = last + 1 - changes->sites.items;
}

/* A long history changes the same sites over and over. */
int sites_add(struct changes *changes, const struct stale_site *site)
{
	if (changes->sites.count == changes->sites.room) {
		sites_fold(changes);
		if (vector_reserve(&changes->sites, changes->sites.count + 1024))
			return fail_memory();
	}
	return vector_push(&changes->sites, *site);
}

static bool in_kernel(const struct regions *regions, u64 addr)
{
	const struct region *region = regions_find(regions, addr);

	return region && region->kind == REGION_KERNEL;
}

/* The replay follows the code.  This notes where perf's copy of it may be stale. */
static int take_before(struct gatherer *gatherer, const struct event *event)
{
	struct changes *changes = gatherer->changes;

	if (event->type != EVENT_POKES)
		return 0;
	for (size_t i = 0; i < event->pokes.count; i++) {
		const struct poke *poke = &event->pokes.items[i];
		struct stale_site site = { .addr = poke->addr, .len = poke->len };
		int err;

		if (changes->identity.stext - poke->addr < poke->len) {
			gatherer->stext_byte = poke->new[changes->identity.stext - poke->addr];
			gatherer->has_stext = true;
		}
		if (!poke->old)
			continue;
		site.sum = XXH64(poke->old, poke->len, 0) ^ XXH64(poke->new, poke->len, 0);
		site.is_needed = changes->first - gatherer->time < COPY_TIME;
		err = sites_add(changes, &site);
		if (err)
			return err;
	}
	return 0;
}

static struct life *life_of(const struct gatherer *gatherer, const struct region *live)
{
	const struct changes *changes = gatherer->changes;

	return live && live->id < changes->lives.count ? &changes->lives.items[live->id] : NULL;
}

/* Unnamed code bears the name of its pool. */
static bool is_classic(const struct life *life)
{
	struct region region = life->region;

	if (region.kind == KIND_UNNAMED)
		region.kind = REGION_POOL;
	return is_classic_region(&region);
}

/* A filter whose end was left out may have been replaced by another. */
static void see_thinning(struct gatherer *gatherer)
{
	struct changes *changes = gatherer->changes;

	if (!gatherer->live || !gatherer->state->thinned || changes->is_thinned)
		return;
	changes->is_thinned = true;
	vector_for_each(life, &changes->lives)
		life->is_doubtful = is_classic(life);
}

int lives_add(struct changes *changes, const struct region *region, u64 born)
{
	struct life life = { .region = *region, .born = born, .died = UINT64_MAX };

	life.region.id = changes->lives.count;
	life.region.name =
		strdup(region->name && *region->name ? region->name : kind_name(region->kind));
	life.is_doubtful = changes->is_thinned && is_classic(&life);
	if (life.region.name && !vector_push(&changes->lives, life))
		return 0;
	free((char *)life.region.name);
	return fail_memory();
}

static int add_life(struct gatherer *gatherer, const struct region *region, u64 born)
{
	struct life *outer = life_of(gatherer, regions_find(gatherer->live, region->addr));
	struct changes *changes = gatherer->changes;
	int err;

	if (outer && outer->region.kind == REGION_BPF_JIT)
		outer->has_inner = true;
	err = lives_add(changes, region, born);
	if (err)
		return err;
	return regions_add(gatherer->live, &changes->lives.items[changes->lives.count - 1].region);
}

static bool is_function(const struct symbol *symbol)
{
	/* perf takes a name that starts with L0 for a label, and would make no map. */
	return symbol->type && strchr("tTwW", symbol->type) && strncmp(symbol->name, "L0", 2) != 0;
}

static int take_symbols(const struct event *event, void *context)
{
	for (size_t i = 0; i < event->symbols.count; i++) {
		struct gatherer *gatherer = context;
		struct symbol symbol = event->symbols.items[i];
		struct life *life = life_of(gatherer, regions_find(gatherer->live, symbol.addr));
		function_list *list =
			life && is_module(&life->region) ? &life->functions : &gatherer->early;

		if (!*event->symbols.module || !is_function(&symbol))
			continue;
		symbol.name = strdup(symbol.name);
		if (!symbol.name || vector_push(list, symbol)) {
			free((char *)symbol.name);
			return fail_memory();
		}
	}
	return 0;
}

static int add_first_lives(struct gatherer *gatherer)
{
	const struct state *state = gatherer->state;
	int err;

	regions_for_each(region, state->regions) {
		err = add_life(gatherer, region, 0);
		if (err)
			return err;
	}
	regions_for_each(region, state->regions) {
		if (region->kind != REGION_MODULE)
			continue;
		err = state_describe_symbols(state, region->name, &(struct event){}, take_symbols,
					     gatherer);
		if (err)
			return err;
	}
	return 0;
}

/* The replay has reached the recording's start. */
static int begin(struct gatherer *gatherer)
{
	struct changes *changes = gatherer->changes;
	struct stretch all = { changes->first, changes->last };
	int err;

	changes->code = state_take_memory(gatherer->state);
	if (gatherer->has_stext) {
		err = memory_write(changes->code, changes->identity.stext, &gatherer->stext_byte,
				   1);
		if (err)
			return err;
	}
	err = regions_open(&gatherer->live) ?: add_first_lives(gatherer);
	if (err)
		return err;
	return vector_push(&changes->stretches, all);
}

static int add_change(struct gatherer *gatherer, struct change change)
{
	change.time = MAX(gatherer->time, 1);
	change.actor = gatherer->changes->actors.count - 1;
	return vector_push(&gatherer->changes->list, change);
}

static int add_actor(struct changes *changes, const struct event *event)
{
	struct actor actor = { event->task, event->cpu };

	if (changes->actors.count &&
	    !memcmp(&actor, &changes->actors.items[changes->actors.count - 1], sizeof(actor)))
		return 0;
	return vector_push(&changes->actors, actor);
}

/* Reports the gaps that open by @time. */
static int add_losses(struct gatherer *gatherer, u64 time)
{
	const struct timeline *timeline = gatherer->clock->timeline;
	struct changes *changes = gatherer->changes;
	int err = 0;

	for (; !err && gatherer->gap < timeline->gaps.count; gatherer->gap++) {
		const struct gap *gap = &timeline->gaps.items[gatherer->gap];
		u64 since = clock_convert(gatherer->clock, gap->since);

		if (since > time)
			break;
		if (gap_end(gap) != UINT64_MAX &&
		    clock_convert(gatherer->clock, gap_end(gap)) < changes->first)
			continue;
		gatherer->time = MAX(gatherer->time, MAX(since, changes->first));
		err = add_actor(changes, &(struct event){});
		if (!err)
			err = add_change(gatherer, (struct change){ .type = CHANGE_LOSS,
								    .value = MAX(gap->count, 1) });
	}
	return err;
}

/* Code that no region claims, such as the thunks that come with a module. */
static int add_unnamed_birth(struct gatherer *gatherer, const char *pool, const struct poke *poke)
{
	struct changes *changes = gatherer->changes;
	struct change birth = { .type = CHANGE_BIRTH, .value = changes->lives.count };
	int err =
		lives_add(changes, &(struct region){ poke->addr, poke->len, KIND_UNNAMED, 0, pool },
			  MAX(gatherer->time, 1));

	if (err)
		return err;
	changes->lives.items[birth.value].is_filled = true;
	return add_change(gatherer, birth);
}

static int take_poke(struct gatherer *gatherer, const struct poke *poke)
{
	struct changes *changes = gatherer->changes;
	struct change change = { .addr = poke->addr,
				 .value = changes->bytes.count,
				 .type = poke->old ? CHANGE_POKE : CHANGE_FRESH,
				 .len = poke->len };
	size_t old_len = poke->old ? poke->len : 0;
	int err = 0;

	if (!poke->old) {
		struct life *life = life_of(gatherer, regions_find(gatherer->live, poke->addr));

		if (life && life->region.kind == REGION_KERNEL)
			return 0;
		if (life && life->born && life->region.addr == poke->addr &&
		    changes->list.items[changes->list.count - 1].type == CHANGE_BIRTH)
			life->is_filled = true;
		if (life && life->region.kind == REGION_POOL && !is_blank(poke->new, poke->len))
			err = add_unnamed_birth(gatherer, life->region.name, poke);
	}
	if (!err)
		err = vector_reserve(&changes->bytes, old_len + poke->len);
	if (err || !poke->len)
		return err;
	memcpy(changes->bytes.items + change.value, poke->old ?: poke->new, old_len);
	memcpy(changes->bytes.items + change.value + old_len, poke->new, poke->len);
	changes->bytes.count += old_len + poke->len;
	return add_change(gatherer, change);
}

static int take_death(struct gatherer *gatherer, const struct region *region)
{
	struct life *life = life_of(gatherer, regions_get(gatherer->live, region));

	if (!life || region->kind == REGION_KERNEL)
		return 0;
	life->died = gatherer->time;
	regions_del(gatherer->live, &life->region);
	return add_change(gatherer,
			  (struct change){ .type = CHANGE_DEATH, .value = life->region.id });
}

static int adopt_functions(function_list *early, struct life *life)
{
	int err = vector_reserve(&life->functions, early->count);
	size_t left = 0;

	if (err)
		return err;
	vector_for_each(function, early) {
		if (function->addr - life->region.addr < life->region.size)
			life->functions.items[life->functions.count++] = *function;
		else
			early->items[left++] = *function;
	}
	early->count = left;
	return 0;
}

static int take_birth(struct gatherer *gatherer, const struct region *region)
{
	struct change change = { .type = CHANGE_BIRTH, .value = gatherer->changes->lives.count };
	int err;

	if (region->kind == REGION_KERNEL)
		return 0;
	err = take_death(gatherer, region) ?: add_life(gatherer, region, MAX(gatherer->time, 1));
	if (!err && region->kind == REGION_MODULE_INIT)
		err = adopt_functions(&gatherer->early,
				      &gatherer->changes->lives.items[change.value]);
	if (err)
		return err;
	return add_change(gatherer, change);
}

/* An operation that is not the newest overlaps it, so no stretch lies between them. */
static int end_stretch(struct gatherer *gatherer, const struct event *event)
{
	struct changes *changes = gatherer->changes;
	struct stretch *last = &changes->stretches.items[changes->stretches.count - 1];
	struct stretch next = { gatherer->time + 1, changes->last };
	bool goes_on = changes->stretches.count > 1 && event->op && event->op <= gatherer->op;

	gatherer->op = MAX(gatherer->op, event->op);
	if (goes_on) {
		*last = next;
		return 0;
	}
	last->last = gatherer->time - 1;
	return vector_push(&changes->stretches, next);
}

static int take_within(struct gatherer *gatherer, const struct event *event)
{
	int err;

	if (event->type == EVENT_SYMBOLS)
		return take_symbols(event, gatherer);
	if (event->type != EVENT_POKES && event->type != EVENT_REGION_ADD &&
	    event->type != EVENT_REGION_DEL)
		return 0;
	err = add_actor(gatherer->changes, event) ?: end_stretch(gatherer, event);
	if (err)
		return err;
	if (event->type == EVENT_REGION_ADD)
		return take_birth(gatherer, &event->region);
	if (event->type == EVENT_REGION_DEL)
		return take_death(gatherer, &event->region);
	for (size_t i = 0; !err && i < event->pokes.count; i++)
		err = take_poke(gatherer, &event->pokes.items[i]);
	return err;
}

/* After damage, a second baseline replaces all that was known. */
static int start_afresh(struct gatherer *gatherer)
{
	struct changes *changes = gatherer->changes;
	int err;

	if (!gatherer->live) {
		changes->sites.count = 0;
		gatherer->has_stext = false;
		return 0;
	}
	err = add_actor(changes, &(struct event){});
	vector_for_each(life, &changes->lives)
		if (!err && life->died == UINT64_MAX)
			err = take_death(gatherer, &life->region);
	return err;
}

/* Returns 1 at the first event that is too late. */
static int take(struct gatherer *gatherer, const struct event *event)
{
	struct changes *changes = gatherer->changes;
	u64 time = MAX(gatherer->time, clock_convert(gatherer->clock, event->time));
	bool afresh = event->baseline && !gatherer->in_baseline && gatherer->past_baseline;
	int err = 0;

	gatherer->in_baseline = event->baseline;
	gatherer->past_baseline |= !event->baseline;
	if (gatherer->past_baseline && time > changes->last)
		return 1;
	if (!gatherer->live && gatherer->past_baseline && time >= changes->first)
		err = begin(gatherer);
	see_thinning(gatherer);
	if (!err && gatherer->live)
		err = add_losses(gatherer, time);
	gatherer->time = time;
	if (!err && afresh)
		err = start_afresh(gatherer);
	if (err)
		return err;
	return gatherer->live ? take_within(gatherer, event) : take_before(gatherer, event);
}

/* Going backwards leaves in each byte what the first change to it found there. */
static int recall_sites(struct changes *changes, const struct regions *regions)
{
	int err = 0;

	for (size_t i = changes->list.count; !err && i--;) {
		const struct change *change = &changes->list.items[i];

		if (change->type == CHANGE_POKE && in_kernel(regions, change->addr))
			err = memory_write(changes->code, change->addr,
					   changes->bytes.items + change->value, change->len);
	}
	return err;
}

static void free_functions(function_list *list)
{
	vector_for_each(function, list)
		free((char *)function->name);
	free(list->items);
}

static int take_all(struct gatherer *gatherer, struct replay *replay)
{
	const struct event *event;
	int status;

	while ((status = replay_peek(replay, &event)) > 0) {
		status = take(gatherer, event);
		if (status)
			break;
		status = replay_next(replay, &event);
		if (status < 0)
			break;
	}
	if (status < 0)
		return status;
	return gatherer->live ? 0 : begin(gatherer);
}

int changes_gather(struct changes *changes, struct replay *replay, const struct clock *clock,
		   u64 first, u64 last)
{
	struct gatherer gatherer = { .changes = changes,
				     .clock = clock,
				     .state = replay_state(replay) };
	int err;

	*changes = (struct changes){ .identity = *replay_identity(replay),
				     .first = first,
				     .last = last };
	err = take_all(&gatherer, replay);
	see_thinning(&gatherer);
	if (!err)
		err = add_losses(&gatherer, last) ?: recall_sites(changes, gatherer.live);
	regions_close(gatherer.live);
	free_functions(&gatherer.early);
	return err;
}

void life_free(struct life *life)
{
	free_functions(&life->functions);
	free((char *)life->region.name);
	free(life->object.name);
}

void changes_free(struct changes *changes)
{
	vector_for_each(life, &changes->lives)
		life_free(life);
	free(changes->kernel.name);
	memory_close(changes->code);
	free(changes->lives.items);
	free(changes->list.items);
	free(changes->actors.items);
	free(changes->bytes.items);
	free(changes->sites.items);
	free(changes->stretches.items);
	*changes = (struct changes){};
}

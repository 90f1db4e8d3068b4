// SPDX-License-Identifier: GPL-2.0-only
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/names.h"
#include "record/attribute.h"
#include "target/abi.h"
#include "target/kallsyms.h"

#define RECENT 1024 /* operations and tasks, each found by its number modulo this */

/* Steps further apart than this are not taken for one operation. */
#define STEP_GAP NSEC_PER_SEC

#define BPF_TAG_PREFIX "bpf_prog_0123456789abcdef_"

struct requester {
	u64 probe; /* first, for the comparison */
	enum textpoke_action action;
	struct task task;
};

/* What a task did last. */
struct step {
	u32 tid;
	u64 op, time;
	enum textpoke_mechanism mechanism;
	enum textpoke_action action;
	char cause[TEXTPOKE_NAME_LEN];
	u64 addr, size; /* of the region that it added or removed */
};

/* Our number for one of the module's operations. */
struct numbering {
	u64 in_kernel, op;
};

struct attribution {
	const struct arch *arch;
	u64 last_op;
	/* The long ones run alone in their mechanism, where no flood of others can evict them. */
	struct numbering ops[RECENT], latest[TEXTPOKE_MECHANISMS];
	struct step steps[RECENT];
	void *requesters; /* a tsearch() tree */

	/* The last address that was named, since one operation is many records. */
	u64 named_addr;
	char named[PLACE_MAX];

	char cause[PLACE_MAX];
};

int attribution_open(struct attribution **attribution, const struct arch *arch)
{
	*attribution = calloc(1, sizeof(**attribution));
	if (!*attribution)
		return fail_memory();
	(*attribution)->arch = arch;
	return 0;
}

void attribution_close(struct attribution *attribution)
{
	if (attribution)
		tdestroy(attribution->requesters, free);
	free(attribution);
}

void attribution_skip_to(struct attribution *attribution, u64 op)
{
	attribution->last_op = MAX(attribution->last_op, op);
}

void attribution_forget_names(struct attribution *attribution)
{
	attribution->named_addr = 0;
}

static int compare_probes(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

static struct requester *find_requester(struct attribution *attribution, u64 probe)
{
	struct requester **found = tfind(&probe, &attribution->requesters, compare_probes);

	return found ? *found : NULL;
}

int attribution_note(struct attribution *attribution, const struct textpoke_record *record)
{
	struct requester *requester;

	if (record->mechanism != TEXTPOKE_KPROBE ||
	    (record->type != TEXTPOKE_REQUEST && record->action != TEXTPOKE_ARMED))
		return 0;
	requester = find_requester(attribution, record->cause) ?: malloc(sizeof(*requester));
	if (!requester)
		return fail_memory();
	*requester = (struct requester){ record->cause, record->action, abi_task(record) };
	if (tsearch(requester, &attribution->requesters, compare_probes))
		return 0;
	free(requester);
	return fail_memory();
}

/* A kernel thread optimises a probe some time after it is armed, and undoes that too. */
static void charge_requester(struct attribution *attribution, const struct textpoke_record *record,
			     struct event *event)
{
	const struct requester *requester = find_requester(attribution, record->cause);
	bool undoes = record->action == TEXTPOKE_UNOPTIMISED || record->action == TEXTPOKE_DISARMED;

	if (!requester || !(undoes || record->action == TEXTPOKE_OPTIMISED))
		return;
	if (requester->action == (undoes ? TEXTPOKE_DISARMED : TEXTPOKE_ARMED))
		event->task = requester->task;
}

/* What follows @prefix, or NULL. */
static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static const char *name_address(struct attribution *attribution, const struct state *state,
				u64 addr)
{
	struct place place;

	if (addr == attribution->named_addr)
		return attribution->named;
	if (!state_locate(state, addr, &place))
		return NULL;
	attribution->named_addr = addr;

	/* A tracepoint's key lies within it, and a static call is known by its trampoline. */
	if (after(place.name, "__tracepoint_") || after(place.name, "__SCT__"))
		snprintf(attribution->named, PLACE_MAX, "%s",
			 after(place.name, "__SCT__") ?: place.name);
	else if (after(place.name, PR_DEBUG_PREFIX))
		snprintf(attribution->named, PLACE_MAX, "pr_debug");
	else
		state_name(state, addr, attribution->named);
	return attribution->named;
}

static void set_cause(struct attribution *attribution, struct event *event, const char *name)
{
	event->cause = NULL;
	if (name && *name) {
		snprintf(attribution->cause, sizeof(attribution->cause), "%s", name);
		event->cause = attribution->cause;
	}
}

/* The mechanism that makes such a region; *@cause becomes what it is there for, or NULL. */
static enum textpoke_mechanism maker_of(const struct region *region, const char **cause)
{
	const char *dash = strchr(region->name, '-');

	*cause = NULL;
	switch (region->kind) {
	case REGION_MODULE:
	case REGION_MODULE_INIT:
		*cause = region->name;
		return TEXTPOKE_MODULE;
	case REGION_TRAMPOLINE:
		*cause = dash ? dash + 1 : NULL;
		return TEXTPOKE_FTRACE;
	case REGION_INSN_SLOT:
	case REGION_OPTINSN_SLOT:
		*cause = dash ? dash + 1 : NULL;
		return TEXTPOKE_KPROBE;
	case REGION_BPF_PROG:
		*cause = region->name;
		if (strlen(*cause) > strlen(BPF_TAG_PREFIX))
			*cause += strlen(BPF_TAG_PREFIX);
		return TEXTPOKE_BPF;
	case REGION_BPF_IMAGE:
		*cause = region->name;
		return TEXTPOKE_BPF;
	case REGION_BPF_JIT:
		return TEXTPOKE_BPF;
	default:
		return TEXTPOKE_OTHER;
	}
}

static u64 address_of(const struct event *event)
{
	return event->type == EVENT_POKES ? event->pokes.items[0].addr : event->region.addr;
}

/* A tap that frees memory, or writes in a program or trampoline, does not know what that is. */
static void infer_from_region(struct attribution *attribution, const struct state *state,
			      struct event *event)
{
	const struct region *region = event->type == EVENT_POKES ?
					      regions_find(state->regions, address_of(event)) :
					      &event->region;
	enum textpoke_mechanism maker;
	const char *cause;

	if (!region)
		return;
	maker = maker_of(region, &cause);
	if (maker == TEXTPOKE_OTHER)
		return;
	/* ftrace points a trampoline at its callback anew when the filter on pids changes. */
	if (maker == TEXTPOKE_FTRACE && event->mechanism == maker && !event->action)
		event->action = TEXTPOKE_UPDATED;
	else if (maker != TEXTPOKE_BPF && event->type != EVENT_REGION_DEL)
		return;
	event->mechanism = maker;
	if (event->type == EVENT_REGION_DEL)
		event->action = TEXTPOKE_FREED;
	set_cause(attribution, event, cause);
}

static const struct region *bpf_image_called(const struct attribution *attribution,
					     const struct state *state, const struct poke *poke,
					     const u8 *code)
{
	u64 target = attribution->arch->decode(code, poke->len, poke->addr).target;
	const struct region *region = target ? regions_find(state->regions, target) : NULL;

	return region && region->kind == REGION_BPF_IMAGE ? region : NULL;
}

/* A site that comes to call a BPF trampoline or dispatcher, or ceases to, is patched for that. */
static void infer_from_callee(struct attribution *attribution, const struct state *state,
			      struct event *event)
{
	const struct poke *poke = event->pokes.items;
	const struct region *callee;

	if (event->type != EVENT_POKES || event->pokes.count != 1 || !poke->old ||
	    (event->mechanism != TEXTPOKE_BPF && event->mechanism != TEXTPOKE_FTRACE))
		return;
	callee = bpf_image_called(attribution, state, poke, poke->new) ?:
			 bpf_image_called(attribution, state, poke, poke->old);
	if (callee)
		set_cause(attribution, event, callee->name);
}

/* What was freed is then poisoned, or goes together with the region around it. */
static bool finishes_freeing(const struct step *step, const struct event *event)
{
	if (step->action != TEXTPOKE_FREED || !step->size || event->action == TEXTPOKE_LOADED)
		return false;
	if (event->type == EVENT_POKES)
		return address_of(event) - step->addr < step->size;
	return step->addr - event->region.addr < event->region.size;
}

/* A new program's tail calls are pointed at their targets before it has its name. */
static bool finishes_loading(const struct step *step, const struct event *event)
{
	return step->mechanism == TEXTPOKE_BPF && step->action == TEXTPOKE_LOADED &&
	       event->mechanism == TEXTPOKE_BPF && event->type == EVENT_POKES &&
	       address_of(event) - step->addr < step->size;
}

/* On a function's entry a kprobe is an ftrace callback, but its user asked for a kprobe. */
static bool unmask_kprobe(struct attribution *attribution, const struct state *state,
			  struct event *event)
{
	struct place place;

	if (!event->cause || strcmp(event->cause, "kprobe_ftrace_handler") != 0 ||
	    event->type != EVENT_POKES || event->pokes.count != 1 ||
	    !state_locate(state, address_of(event), &place) || after(place.name, "ftrace_"))
		return false;
	event->mechanism = TEXTPOKE_KPROBE;
	event->action = event->action == TEXTPOKE_ON ? TEXTPOKE_ARMED : TEXTPOKE_DISARMED;
	set_cause(attribution, event, place.name);
	return true;
}

static bool continues(const struct step *step, const struct event *event)
{
	if (step->mechanism != event->mechanism || step->action != event->action)
		return false;
	/* A program is named after it is compiled, and more fully. */
	if (event->type == EVENT_REGION_ADD && event->region.kind == REGION_BPF_PROG)
		return true;
	return !strncmp(step->cause, event->cause ?: "", sizeof(step->cause) - 1);
}

static u64 number_op(struct attribution *attribution, enum textpoke_mechanism mechanism,
		     u64 in_kernel)
{
	struct numbering *known = &attribution->ops[in_kernel % RECENT];
	struct numbering *latest = &attribution->latest[mechanism];

	if (latest->in_kernel == in_kernel)
		return latest->op;
	if (known->in_kernel != in_kernel)
		*known = (struct numbering){ in_kernel, ++attribution->last_op };
	*latest = *known;
	return known->op;
}

static void remember_step(struct step *step, u32 tid, const struct event *event)
{
	const char *cause = event->cause ?: "";

	if (step->op != event->op || step->tid != tid)
		step->size = 0;
	step->tid = tid;
	step->op = event->op;
	step->time = event->time;
	step->mechanism = event->mechanism;
	step->action = event->action;
	*(char *)mempcpy(step->cause, cause, strnlen(cause, sizeof(step->cause) - 1)) = '\0';
	if (event->type != EVENT_POKES) {
		step->addr = event->region.addr;
		step->size = event->region.size;
	}
}

static void copy_known(struct attribution *attribution, const struct state *state,
		       const struct textpoke_record *record, struct event *event)
{
	event->mechanism = record->mechanism < TEXTPOKE_RESYNC ? record->mechanism : TEXTPOKE_OTHER;
	event->action = record->action < TEXTPOKE_FOUND ? record->action : TEXTPOKE_NO_ACTION;
	event->cpu = record->cpu;
	event->task = abi_task(record);
	event->cause = record->cause ? name_address(attribution, state, record->cause) : NULL;
	if (record->name_size) {
		memcpy(attribution->cause, abi_name(record), record->name_size);
		attribution->cause[record->name_size] = '\0';
		event->cause = attribution->cause;
	}
	if (record->mechanism == TEXTPOKE_KPROBE && record->flags & TEXTPOKE_RECORD_KTHREAD)
		charge_requester(attribution, record, event);
}

void attribute(struct attribution *attribution, const struct state *state,
	       const struct textpoke_record *record, struct event *event)
{
	struct step *step = &attribution->steps[record->tid % RECENT];
	bool recent = step->op && step->tid == record->tid && event->time - step->time < STEP_GAP;

	copy_known(attribution, state, record, event);
	if (!event->cause)
		infer_from_region(attribution, state, event);
	if (!event->cause)
		infer_from_callee(attribution, state, event);

	if (event->mechanism == TEXTPOKE_FTRACE && unmask_kprobe(attribution, state, event)) {
		event->op = ++attribution->last_op;
	} else if (record->op) {
		event->op = number_op(attribution, event->mechanism, record->op);
	} else if (recent && !event->cause &&
		   (finishes_freeing(step, event) || finishes_loading(step, event))) {
		event->op = step->op;
		event->mechanism = step->mechanism;
		event->action = step->action;
		set_cause(attribution, event, step->cause);
	} else {
		event->op = recent && continues(step, event) ? step->op : ++attribution->last_op;
	}

	/* The module numbers all of a key's records, so no later step continues one. */
	if (event->mechanism == TEXTPOKE_JUMP_LABEL)
		step->op = 0;
	else
		remember_step(step, record->tid, event);
}

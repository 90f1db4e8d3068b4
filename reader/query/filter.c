// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/names.h"
#include "query/filter.h"

char *underscored(char *name)
{
	for (char *at = name; *at; at++) {
		if (*at == '[' && strchr(at, ']'))
			at = strchr(at, ']');
		else if (*at == '-')
			*at = '_';
	}
	return name;
}

static int add_mechanism(struct filter *filter, char *name)
{
	char known[128];
	int len = 0;

	underscored(name);
	for (int i = 0; i < TEXTPOKE_MECHANISMS; i++) {
		if (!strcasecmp(name, mechanism_name(i))) {
			filter->mechanisms |= 1U << i;
			return 0;
		}
		len += snprintf(known + len, sizeof(known) - len, "%s%s", i ? ", " : "",
				mechanism_name(i));
	}
	return fail(EINVAL, "unknown mechanism '%s'; the mechanisms are %s", name, known);
}

static int add_pid(struct filter *filter, const char *text)
{
	char *end;
	u64 pid = strtoull(text, &end, 10);

	if (!isdigit((u8)*text) || *end || pid > INT32_MAX)
		return fail(EINVAL, "'%s' is not a process id", text);
	return vector_push(&filter->pids, (u32)pid);
}

static int add_glob(glob_vector *globs, const char *glob)
{
	char *copy = vector_reserve(globs, 1) ? NULL : strdup(glob);

	if (!copy)
		return fail_memory();
	globs->items[globs->count++] = copy;
	return 0;
}

static int add_value(struct filter *filter, enum filter_field field, char *value)
{
	const size_t comm_max = sizeof(((struct task *)NULL)->comm) - 1;

	switch (field) {
	case FILTER_MECHANISM:
		return add_mechanism(filter, value);
	case FILTER_PID:
		return add_pid(filter, value);
	case FILTER_SYMBOL:
		return add_glob(&filter->symbols, value);
	case FILTER_MODULE:
		return add_glob(&filter->modules, underscored(value));
	default:
		/* The kernel keeps only the start of a long name. */
		if (strlen(value) > comm_max && !is_glob(value))
			value[comm_max] = '\0';
		return add_glob(&filter->comms, value);
	}
}

int filter_add(struct filter *filter, enum filter_field field, const char *values)
{
	char *copy = strdup(values), *rest = copy, *value;
	int err = 0;

	if (!copy)
		return fail_memory();
	while (!err && (value = strsep(&rest, ","))) {
		value += strspn(value, " ");
		if (*value)
			err = add_value(filter, field, value);
		else
			err = fail(EINVAL, "the filter '%s' has an empty value", values);
	}
	free(copy);
	return err;
}

static void free_globs(glob_vector *globs)
{
	vector_for_each(glob, globs)
		free(*glob);
	free(globs->items);
}

void filter_free(struct filter *filter)
{
	free(filter->pids.items);
	free_globs(&filter->symbols);
	free_globs(&filter->modules);
	free_globs(&filter->comms);
}

static bool matches(const char *glob, const char *name)
{
	return !strcmp(glob, name) || (is_glob(glob) && !fnmatch(glob, name, 0));
}

static bool any_matches(const glob_vector *globs, const char *name)
{
	vector_for_each(glob, globs)
		if (matches(*glob, name))
			return true;
	return !globs->count;
}

static bool pid_matches(const struct filter *filter, const struct task *task)
{
	vector_for_each(pid, &filter->pids)
		if (*pid == task->pid || *pid == task->tid)
			return true;
	return !filter->pids.count;
}

bool filter_event(const struct filter *filter, const struct event *event)
{
	if (filter->mechanisms && (event->mechanism >= TEXTPOKE_MECHANISMS ||
				   !(filter->mechanisms >> event->mechanism & 1)))
		return false;
	return pid_matches(filter, &event->task) && any_matches(&filter->comms, event->task.comm);
}

/* The glob is for "name", "name+0x5", or either after "module:". */
static bool symbol_matches(const char *glob, const struct place *place)
{
	bool with_module = strchr(glob, ':'), with_offset = strchr(glob, '+');
	char full[PLACE_MAX + TEXTPOKE_NAME_LEN];

	if (matches(glob, place->name))
		return true;
	if (!with_module && !with_offset)
		return false;
	snprintf(full, sizeof(full), with_offset ? "%s%s%s+0x%" PRIx64 : "%s%s%s",
		 with_module ? place->module ?: "kernel" : "", with_module ? ":" : "", place->name,
		 place->offset);
	return matches(glob, full);
}

static bool symbols_match(const struct filter *filter, const struct place *place)
{
	vector_for_each(glob, &filter->symbols)
		if (symbol_matches(*glob, place))
			return true;
	return !filter->symbols.count;
}

static bool modules_match(const struct filter *filter, const char *module,
			  const struct region *region)
{
	if (module)
		return any_matches(&filter->modules, module);
	if (region && region->kind == REGION_KERNEL)
		return any_matches(&filter->modules, "kernel") ||
		       any_matches(&filter->modules, "vmlinux");
	return !filter->modules.count;
}

bool filter_place(const struct filter *filter, const struct state *state, u64 addr)
{
	struct place place;

	return state_locate(state, addr, &place) && symbols_match(filter, &place) &&
	       (!filter->modules.count ||
		modules_match(filter, place.module, regions_find(state->regions, addr)));
}

bool filter_region(const struct filter *filter, const struct region *region)
{
	struct place place = { .name = region->name };

	if (is_module(region))
		place.module = region->name;
	return symbols_match(filter, &place) && modules_match(filter, place.module, region);
}

bool filter_change(const struct filter *filter, const struct state *state,
		   const struct event *event, size_t *first)
{
	*first = 0;
	if (!event_changes(event) || !filter_event(filter, event))
		return false;
	if (event->type != EVENT_POKES)
		return filter_region(filter, &event->region);
	while (*first < event->pokes.count &&
	       !filter_site(filter, state, event->pokes.items[*first].addr))
		++*first;
	return *first < event->pokes.count;
}

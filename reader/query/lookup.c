// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "model/text.h"
#include "query/filter.h"
#include "query/lookup.h"

#define CANDIDATES     5
#define AMBIGUOUS_MAX  16
#define EDITS_MAX      3
#define COMPARED_MAX   64  /* letters of a name that might be misspelt */
#define UNNAMED_WINDOW 256 /* bytes shown of code that belongs to no function */
#define HEX_DIGITS     "0123456789abcdefABCDEF"

/* Levenshtein's, ignoring case; @a is at most COMPARED_MAX long. */
static size_t edit_distance(const char *a, size_t len, const char *b)
{
	size_t row[COMPARED_MAX + 1];

	for (size_t i = 0; i <= len; i++)
		row[i] = i;
	for (; *b; b++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= len; i++) {
			size_t replaced = diagonal + (tolower((u8)a[i - 1]) != tolower((u8)*b));

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[len];
}

/* Less is more alike; SIZE_MAX is not at all. */
static size_t unlikeness(const char *wanted, const char *name)
{
	size_t len = strlen(wanted), other = strlen(name);
	size_t extra = MAX(len, other) - MIN(len, other), edits;

	/* The compiler's suffixes, such as .isra.0 */
	if (other > len && name[len] == '.' && !strncmp(wanted, name, len))
		return 0;
	if (extra <= EDITS_MAX && len <= COMPARED_MAX) {
		edits = edit_distance(wanted, len, name);
		if (edits <= MIN(len / 3, EDITS_MAX))
			return edits;
	}
	return strcasestr(name, wanted) ? EDITS_MAX + extra : SIZE_MAX;
}

struct candidates {
	const char *wanted;
	size_t count;
	struct candidate {
		const char *name;
		size_t unlikeness;
	} best[CANDIDATES + 1];
};

static int consider(const struct definition *definition, void *context)
{
	struct candidates *all = context;
	struct candidate new = { definition->name, SIZE_MAX };
	size_t i;

	if (is_code_symbol(definition->type) && strncmp(new.name, "__pfx_", 6) != 0)
		new.unlikeness = unlikeness(all->wanted, new.name);
	if (new.unlikeness == SIZE_MAX)
		return 0;
	for (i = 0; i < all->count; i++)
		if (!strcmp(all->best[i].name, new.name))
			return 0;
	for (; i && all->best[i - 1].unlikeness > new.unlikeness; i--)
		all->best[i] = all->best[i - 1];
	all->best[i] = new;
	all->count = MIN(all->count + 1, CANDIDATES);
	return 0;
}

static int fail_with(int err, struct text *message)
{
	err = fail(err, "%s", text_string(message));
	free(message->items);
	return err;
}

int fail_unknown_symbol(const struct state *state, const char *name)
{
	struct candidates all = { .wanted = name };
	struct text message = {};

	state_each_definition(state, consider, &all);
	put(&message, "unknown symbol '");
	put_name(&message, name);
	put(&message, all.count ? "'; did you mean " : "', and no function has a name like it");
	for (size_t i = 0; i < all.count; i++) {
		put_name(&message, all.best[i].name);
		put(&message, i + 2 < all.count ? ", " : i + 1 < all.count ? " or " : "?");
	}
	return fail_with(ENOENT, &message);
}

static int fail_among(const char *problem, const char *text, const definition_vector *found)
{
	struct text message = {};

	put(&message, "the symbol '");
	put_name(&message, text);
	put_format(&message, "' %s; name one of these, by its address or as MODULE:NAME:", problem);
	for (size_t i = 0; i < MIN(found->count, AMBIGUOUS_MAX); i++) {
		put(&message, "\n    ");
		put_hex(&message, found->items[i].addr);
		put(&message, "  ");
		put_name(&message, found->items[i].module ?: "kernel");
		put(&message, ":");
		put_name(&message, found->items[i].name);
	}
	if (found->count > AMBIGUOUS_MAX)
		put_format(&message, "\n    and %zu more", found->count - AMBIGUOUS_MAX);
	return fail_with(EINVAL, &message);
}

static bool is_in(const struct definition *definition, const char *module)
{
	if (!module)
		return true;
	if (definition->module)
		return !strcmp(definition->module, module);
	return !strcmp(module, "kernel") || !strcmp(module, "vmlinux");
}

/* Keeps those that are code and, if any of them is, in @module.  Returns whether any was. */
static bool narrow(definition_vector *found, const char *module)
{
	bool any = false;
	size_t kept = 0;

	vector_for_each(definition, found)
		any |= is_code_symbol(definition->type) && is_in(definition, module);
	vector_for_each(definition, found)
		if (is_code_symbol(definition->type) && (!any || is_in(definition, module)))
			found->items[kept++] = *definition;
	found->count = kept;
	return any;
}

/* Returns 1 with the one function of that name, or 0 if no symbol has it. */
static int find_named(const struct state *state, const char *text, const char *module,
		      const char *name, struct definition *function)
{
	definition_vector found = {};
	int status = state_lookup(state, name, &found);
	char safe[SAFE_MAX];

	if (!status && found.count) {
		if (narrow(&found, module) && found.count == 1) {
			*function = found.items[0];
			status = 1;
		} else if (!found.count) {
			status = fail(EINVAL,
				      "the symbol '%s' is data, not code; "
				      "'textpoke log -v' shows the sites of a static key or call",
				      safe_name(name, safe));
		} else {
			status = fail_among(is_in(found.items, module) ? "is ambiguous" :
									 "is not in that module",
					    text, &found);
		}
	}
	free(found.items);
	return status;
}

static bool parse_hex(const char *text, size_t least, u64 *value)
{
	bool prefixed = !strncasecmp(text, "0x", 2);
	const char *digits = prefixed ? text + 2 : text;
	size_t len = strspn(digits, HEX_DIGITS);

	*value = strtoull(digits, NULL, 16);
	return !digits[len] && len >= (prefixed ? 1 : least) && len <= 16;
}

static int find_address(const struct state *state, u64 addr, struct subject *subject)
{
	const struct region *region = regions_find(state->regions, addr);
	struct definition *function = &subject->function;

	subject->addr = addr;
	if (!region || !state_definition_at(state, addr, function))
		return fail(EFAULT, "there is no code at 0x%" PRIx64 " at that time", addr);
	if (function->addr == region->addr && region->kind == REGION_POOL) {
		function->size = MIN(function->addr + function->size - addr, UNNAMED_WINDOW);
		function->addr = addr;
	}
	return 0;
}

/* Cuts "name [module]" or "module:name" apart, and leaves the name in @text. */
static const char *cut_module(char *text, char module[PLACE_MAX])
{
	char *bracket = strstr(text, " ["), *colon = strchr(text, ':');

	if (bracket) {
		snprintf(module, PLACE_MAX, "%.*s", (int)strcspn(bracket + 2, "]"), bracket + 2);
		*bracket = '\0';
	} else if (colon) {
		snprintf(module, PLACE_MAX, "%.*s", (int)(colon - text), text);
		memmove(text, colon + 1, strlen(colon + 1) + 1);
	} else {
		return NULL;
	}
	return underscored(module);
}

/* Cuts off "+0x5", "+5" or "+0x5/0x120". */
static bool cut_offset(char *name, u64 *offset)
{
	char *plus = strrchr(name, '+'), *end;

	if (!plus || !isdigit((u8)plus[1]))
		return false;
	*offset = strtoull(plus + 1, &end, 0);
	if (*end && *end != '/')
		return false;
	*plus = '\0';
	return true;
}

int lookup_function(const struct state *state, const char *text, struct subject *subject,
		    char name[PLACE_MAX])
{
	struct definition *function = &subject->function;
	char module_name[PLACE_MAX], safe[SAFE_MAX];
	const char *module;
	u64 number;
	int found;

	/* The whole text comes first: slots have a plus in their name, and "add" is a name. */
	*subject = (struct subject){};
	snprintf(name, PLACE_MAX, "%s", text);
	found = find_named(state, text, NULL, text, function);
	if (found)
		return MIN(found, 0);
	if (parse_hex(text, 8, &number))
		return find_address(state, number, subject);

	module = cut_module(name, module_name);
	if (!cut_offset(name, &number))
		number = UINT64_MAX;
	found = find_named(state, text, module, name, function);
	if (found < 0)
		return found;
	if (!found)
		return fail_unknown_symbol(state, name);
	if (number == UINT64_MAX)
		return 0;
	if (number >= function->size)
		return fail(EFAULT, "'%s' lies past the function's end, at +0x%" PRIx64,
			    safe_name(text, safe), function->size);
	subject->addr = function->addr + number;
	return 0;
}

/* The address that @event gives to @name, or 0. */
static u64 defined_by(const struct event *event, const char *name)
{
	if (event->type == EVENT_REGION_ADD && !strcmp(event->region.name, name))
		return event->region.addr;
	for (size_t i = 0; event->type == EVENT_SYMBOLS && i < event->symbols.count; i++)
		if (is_code_symbol(event->symbols.items[i].type) &&
		    !strcmp(event->symbols.items[i].name, name))
			return event->symbols.items[i].addr;
	return 0;
}

int lookup_lifetime(struct replay *replay, const char *name, struct lifetime *lifetime)
{
	const struct event *event;
	u64 addr = 0;
	int status;

	while ((status = replay_next(replay, &event)) > 0) {
		u64 defined = defined_by(event, name);

		if (defined) {
			addr = defined;
			*lifetime = (struct lifetime){ event->time, UINT64_MAX };
		} else if (addr && event->type == EVENT_REGION_DEL &&
			   addr - event->region.addr < event->region.size) {
			lifetime->until = MIN(lifetime->until, event->time);
		}
	}
	return status < 0 ? status : addr != 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/rculist.h>

#include "arch.h"
#include "compat/compat.h"
#include "ranges.h"
#include "watchdog.h"

unsigned long ranges_kernel_text;

struct listing {
	struct textpoke_range *ranges;
	unsigned int count, room;
};

unsigned long ranges_executable_size(unsigned long addr)
{
	unsigned long end = addr, next;

	while (arch_is_executable(end, &next))
		end = next;
	return end - addr;
}

/*
 * The head of the list of modules is not exported, but we are on that list.
 * Returns the next module after @mod, with ourselves the last; or NULL.
 */
static struct module *next_module(struct module *mod)
{
	struct list_head *link = mod ? &mod->list : &THIS_MODULE->list;

	if (mod == THIS_MODULE)
		return NULL;
	do
		link = rcu_dereference_raw(list_next_rcu(link));
	while (!arch_is_module_memory(link));
	return list_entry(link, struct module, list);
}

static bool has_text_at(const struct module *mod, bool init, unsigned long addr)
{
	unsigned long text;

	return mod->state == MODULE_STATE_UNFORMED && module_text(mod, init, &text) && text == addr;
}

struct module *ranges_loading_module(unsigned long addr, bool *init)
{
	struct module *mod = NULL;

	rcu_read_lock();
	while ((mod = next_module(mod))) {
		*init = has_text_at(mod, true, addr);
		if (*init || has_text_at(mod, false, addr))
			break;
	}
	rcu_read_unlock();
	return mod;
}

static void add(struct listing *listing, enum textpoke_kind kind, unsigned long addr,
		unsigned long size, const char *name)
{
	if (listing->count < listing->room) {
		struct textpoke_range *range = &listing->ranges[listing->count];

		range->region =
			(struct textpoke_region){ .addr = addr, .size = size, .kind = kind };
		strscpy_pad(range->name, name, sizeof(range->name));
	}
	listing->count++;
}

static void list_zone(struct listing *listing, unsigned long addr, unsigned long end)
{
	unsigned long next, size;

	for (; addr < end; addr = next) {
		cond_resched();
		if (!arch_is_executable(addr, &next))
			continue;
		size = next - addr + ranges_executable_size(next);
		add(listing,
		    ranges_kernel_text - addr < size ? TEXTPOKE_KIND_KERNEL : TEXTPOKE_KIND_POOL,
		    addr, size, "");
		next = addr + size;
	}
}

static void list_text(struct listing *listing, const struct module *mod, bool init)
{
	unsigned long addr, end, size = module_text(mod, init, &addr);

	if (size && arch_is_executable(addr, &end))
		add(listing, init ? TEXTPOKE_KIND_MODULE_INIT : TEXTPOKE_KIND_MODULE, addr, size,
		    mod->name);
}

static void list_hook(struct listing *listing, unsigned long symbol)
{
	add(listing, TEXTPOKE_KIND_HOOK, symbol - arch_hook_site.before, arch_hook_site.size, "");
}

unsigned int ranges_list(struct textpoke_range *ranges, unsigned int room)
{
	struct listing listing = { .ranges = ranges, .room = room };
	struct module *mod = NULL;
	unsigned long start, end;
	unsigned int i;

	for (i = 0; arch_code_zone(i, &start, &end); i++)
		list_zone(&listing, start, end);

	rcu_read_lock();
	while ((mod = next_module(mod))) {
		list_text(&listing, mod, false);
		list_text(&listing, mod, true);
	}
	rcu_read_unlock();

	for (i = 0; (start = hooks_next_site(&i));)
		list_hook(&listing, start);
	if (watchdog_site())
		list_hook(&listing, watchdog_site());
	return listing.count;
}

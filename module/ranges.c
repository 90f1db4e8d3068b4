// SPDX-License-Identifier: GPL-2.0-only
#include "arch.h"
#include "attach.h"
#include "compat/compat.h"
#include "fault.h"
#include "modules.h"
#include "ranges.h"
#include "watchdog.h"

unsigned long ranges_kernel_text;

struct listing {
	struct textpoke_range *ranges;
	unsigned int count, room;
};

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

static void list_pages(struct listing *listing)
{
	unsigned long addr, next = 0, size;

	while ((addr = arch_next_candidate(next))) {
		cond_resched();
		if (!arch_is_executable(addr, &next) || fault_breaks("page-tables"))
			continue;
		size = next - addr + executable_size(next, ULONG_MAX);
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

static void list_tap(struct listing *listing, unsigned long symbol)
{
	add(listing, TEXTPOKE_KIND_HOOK, symbol - arch_tap_site.before, arch_tap_site.size, "");
}

unsigned int ranges_list(struct textpoke_range *ranges, unsigned int room)
{
	struct listing listing = { .ranges = ranges, .room = room };
	struct module *mod = NULL;
	unsigned long start;
	unsigned int i;

	list_pages(&listing);

	rcu_read_lock();
	while ((mod = modules_next(mod))) {
		list_text(&listing, mod, false);
		list_text(&listing, mod, true);
	}
	rcu_read_unlock();

	for (i = 0; (start = taps_next_site(&i));)
		list_tap(&listing, start);
	if (watchdog_site())
		list_tap(&listing, watchdog_site());
	return listing.count;
}

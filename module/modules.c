// SPDX-License-Identifier: GPL-2.0-only
#include <linux/rculist.h>

#include "arch.h"
#include "compat/compat.h"
#include "modules.h"

/* The head of the list is not exported, but we are on that list, and make ourselves the last. */
struct module *modules_next(struct module *mod)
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

struct module *modules_find_loading(unsigned long addr, bool *init)
{
	struct module *mod = NULL;

	rcu_read_lock();
	while ((mod = modules_next(mod))) {
		*init = has_text_at(mod, true, addr);
		if (*init || has_text_at(mod, false, addr))
			break;
	}
	rcu_read_unlock();
	return mod;
}

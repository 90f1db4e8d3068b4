// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kallsyms.h>
#include <linux/rculist.h>

#include "arch.h"
#include "compat/compat.h"
#include "modules.h"

#define ALL_PACKED UINT_MAX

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

size_t modules_pack_symbols(const struct module *mod, unsigned int *index, u8 *buffer, size_t room)
{
	const struct mod_kallsyms *table = rcu_dereference_sched(mod->kallsyms);
	u8 *out = buffer;

	for (; table && *index < table->num_symtab; ++*index) {
		const Elf_Sym *symbol = &table->symtab[*index];
		const char *name = table->strtab + symbol->st_name;
		size_t len = strnlen(name, KSYM_NAME_LEN);
		u64 addr = symbol->st_value;

		if (!len || !within_module(addr, mod))
			continue;
		if (sizeof(addr) + 1 + len + 1 > room - (out - buffer))
			return out - buffer;
		memcpy(out, &addr, sizeof(addr));
		out += sizeof(addr);
		*out++ = table->typetab[*index];
		memcpy(out, name, len);
		out += len;
		*out++ = '\0';
	}
	*index = ALL_PACKED;
	return out - buffer;
}

/* Until a module's text can run, its symbols may not be in place. */
static bool is_formed_as(const struct module *mod, const struct textpoke_range *range)
{
	unsigned long text, end;

	return module_text(mod, false, &text) && text == range->region.addr &&
	       !strncmp(mod->name, range->name, sizeof(range->name)) &&
	       arch_is_executable(text, &end);
}

/* In one go, because a module changes to a shorter table when its init is done. */
ssize_t modules_copy_symbols(const struct textpoke_range *text, u8 *buffer, size_t room)
{
	struct module *mod = NULL;
	unsigned int index = 0;
	size_t size = 0;

	rcu_read_lock_sched();
	do
		mod = modules_next(mod);
	while (mod && !is_formed_as(mod, text));
	if (mod)
		size = modules_pack_symbols(mod, &index, buffer, room);
	rcu_read_unlock_sched();
	if (!mod)
		return -ENOENT;
	return index == ALL_PACKED ? size : -ENOBUFS;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Does with one page of vmalloc space what only other machines or other kernels
 * do: Hyper-V keeps code there, and 6.13 patches pages that cannot run yet.
 */
#include <linux/kprobes.h>
#include <linux/static_call.h>
#include <linux/vmalloc.h>

#include "testkit.h"

static u8 *page;

/* None of these is exported, and under IBT only a direct call can reach them. */
static long no_function(void *addr, unsigned long second, unsigned long third)
{
	return -ENOENT;
}

DEFINE_STATIC_CALL(testkit_unexported, no_function);

static void *find(const char *name)
{
	struct kprobe probe = { .symbol_name = name, .flags = KPROBE_FLAG_DISABLED };

	if (!register_kprobe(&probe))
		unregister_kprobe(&probe);
	return probe.addr;
}

static int call(const char *name, unsigned long second, unsigned long third)
{
	typeof(&no_function) function = find(name);

	if (!function)
		return -ENOENT;
	static_call_update(testkit_unexported, function);
	static_call(testkit_unexported)(page, second, third);
	return 0;
}

int use_page(const char *how)
{
	static const char words[] = "odd page";

	if (!strcmp(how, "free")) {
		if (page && !call("set_memory_nx", 1, 0) && !call("set_memory_rw", 1, 0))
			vfree(page);
		page = NULL;
		return 0;
	}
	if (!page) {
		page = vzalloc(PAGE_SIZE);
		if (!page)
			return -ENOMEM;
		strscpy(page, words, PAGE_SIZE);
	}
	if (!strcmp(how, "x"))
		return call("set_memory_ro", 1, 0) ?: call("set_memory_x", 1, 0);
	if (!strcmp(how, "nx"))
		return call("set_memory_nx", 1, 0);
	if (!strcmp(how, "poke"))
		return call("text_poke_copy", (unsigned long)words + 1, 4);
	if (!strcmp(how, "poison"))
		return call("text_poke_set", 0xcc, PAGE_SIZE);
	return -EINVAL;
}

void page_show(struct seq_file *out)
{
	seq_printf(out, "page %#lx\n", (unsigned long)page);
}

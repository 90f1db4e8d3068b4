// SPDX-License-Identifier: GPL-2.0-only
/*
 * Modules have no call that looks a symbol up.  But register_kprobe() fills in
 * the address before it decides whether the symbol can be probed.
 */
#include <linux/kprobes.h>

#include "fault.h"
#include "lookup.h"

#define MAX_LOOKUPS 96

/* They stay until the end, because unregistering waits for a grace period. */
static struct kprobe probes[MAX_LOOKUPS] __initdata;
static struct kprobe *registered[MAX_LOOKUPS] __initdata;
static unsigned int nr_probes __initdata, nr_registered __initdata;

static struct kprobe *__init probe_for(const char *name)
{
	struct kprobe *probe;

	for (probe = probes; probe < probes + nr_probes; probe++)
		if (!strcmp(probe->symbol_name, name))
			return probe;
	if (WARN_ON(nr_probes == MAX_LOOKUPS))
		return NULL;
	nr_probes++;
	probe->symbol_name = name;
	probe->flags = KPROBE_FLAG_DISABLED;
	if (!register_kprobe(probe))
		registered[nr_registered++] = probe;
	return probe;
}

int __init lookup_symbol(const char *name, struct found_symbol *symbol)
{
	struct kprobe *probe;
	int err = fault();

	*symbol = (struct found_symbol){};
	if (err || fault_hides(name))
		return err;
	probe = probe_for(fault_rename(name));
	if (!probe)
		return -E2BIG;
	symbol->addr = (unsigned long)probe->addr;
	symbol->traceable = kprobe_ftrace(probe);
	return 0;
}

/* These were never armed, and it is only disarming that can fail. */
void __init lookup_finish(void)
{
	unregister_kprobes(registered, nr_registered);
}

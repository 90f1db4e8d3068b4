// SPDX-License-Identifier: GPL-2.0-only
/* textpoke records the changes that the kernel makes to its own code. */
#include <linux/module.h>

#include "attach.h"
#include "bpf.h"
#include "device.h"
#include "fault.h"
#include "ftrace.h"
#include "kprobes.h"
#include "pages.h"
#include "stream.h"
#include "trace.h"
#include "watchdog.h"
#include "writes.h"

/* A tap is found by a search from the first, so those that run most come first. */
static const struct tap *const tables[] __initconst = {
	write_taps, page_taps, bpf_taps, kprobe_taps, ftrace_taps, watchdog_taps, NULL,
};

static char *attach = "ftrace";
module_param(attach, charp, 0444);
MODULE_PARM_DESC(attach, "How the taps attach: ftrace (the default) or kprobe");

#ifdef TEXTPOKE_FAULTS
int fault_countdown;
module_param_named(fail_step, fault_countdown, int, 0600);
MODULE_PARM_DESC(fail_step, "Fail the Nth allocation or registration from now");

char *fault_hidden;
module_param_named(hide, fault_hidden, charp, 0400);
MODULE_PARM_DESC(hide, "Act as if the kernel lacked this symbol");

char *fault_aliased;
module_param_named(alias, fault_aliased, charp, 0400);
MODULE_PARM_DESC(alias, "Act as if this symbol were another name for vfree");

char *fault_broken;
module_param_named(break, fault_broken, charp, 0600);
MODULE_PARM_DESC(break, "Make this fail: detach, page-tables, or the tap on this symbol");
#endif

static int __init textpoke_init(void)
{
	bool by_kprobe = !strcasecmp(attach, "kprobe");
	int err;

	if (!by_kprobe && strcasecmp(attach, "ftrace")) {
		pr_err("attach=%s is neither ftrace nor kprobe\n", attach);
		return -EINVAL;
	}
	stream_init();
	err = taps_init(tables, by_kprobe);
	if (err)
		return err;
	err = device_create_node();
	if (err) {
		taps_exit();
		return err;
	}
	trace_init_consumer();
	return 0;
}

static void __exit textpoke_exit(void)
{
	trace_exit_consumer();
	device_remove_node();
	taps_exit();
}

module_init(textpoke_init);
module_exit(textpoke_exit);

MODULE_DESCRIPTION("Records the kernel's changes to its own code");
MODULE_LICENSE("GPL");
MODULE_VERSION(TEXTPOKE_VERSION);

// SPDX-License-Identifier: GPL-2.0-only
/* ftrace's own code cannot be traced, so these are all kretprobes. */
#include <linux/ftrace.h>

#include "arch.h"
#include "cause.h"
#include "ftrace.h"

/* The outermost call makes the operation, and the first to know of a callback names it. */
bool enter_ftrace(const struct ftrace_ops *ops, enum textpoke_action action)
{
	struct claim scope;

	arch_flush();
	if (!cause_find(CLAIM_SCOPE, &scope)) {
		scope = (struct claim){ .cause = cause_of(TEXTPOKE_FTRACE, action, 0) };
		scope.cause.op = cause_new_op();
	}
	if (ops && !scope.cause.addr) {
		/* With a filter on pids, a registered callback is wrapped. */
		bool wrapped = ops->flags & FTRACE_OPS_FL_ENABLED && ops->saved_func;

		scope.cause.addr = (unsigned long)(wrapped ? ops->saved_func : ops->func);
		scope.cause.action = action;
	}
	scope.count++;
	cause_claim(CLAIM_SCOPE, &scope);
	return true;
}

void leave_ftrace(void)
{
	arch_flush();
	cause_release(CLAIM_SCOPE);
}

static bool on_ftrace_startup(struct pt_regs *regs)
{
	return enter_ftrace((void *)argument(regs, 0), TEXTPOKE_ON);
}

static bool on_ftrace_shutdown(struct pt_regs *regs)
{
	return enter_ftrace((void *)argument(regs, 0), TEXTPOKE_OFF);
}

static bool on_ftrace_filter(struct pt_regs *regs)
{
	bool remove = (int)argument(regs, 2);

	return enter_ftrace((void *)argument(regs, 0), remove ? TEXTPOKE_OFF : TEXTPOKE_ON);
}

/* The kernel's list of registered callbacks, if kallsyms has data. */
static unsigned long ops_list;

/* The callback whose filter is changing, if any.  The caller holds ftrace_lock. */
static const struct ftrace_ops *ops_being_modified(void)
{
	const struct ftrace_ops *ops = ops_list ? *(struct ftrace_ops **)ops_list : NULL;

	while (ops && !(ops->flags & FTRACE_OPS_FL_MODIFYING))
		ops = rcu_dereference_raw(ops->next);
	return ops;
}

static bool on_ftrace_update(struct pt_regs *regs)
{
	return enter_ftrace(ops_being_modified(), TEXTPOKE_UPDATED);
}

static bool on_ftrace_module(struct pt_regs *regs)
{
	return enter_ftrace(NULL, TEXTPOKE_UPDATED);
}

const struct tap ftrace_taps[] = {
	TAP_CALL("ftrace_startup", on_ftrace_startup, leave_ftrace),
	TAP_CALL("ftrace_shutdown", on_ftrace_shutdown, leave_ftrace),
	/* These call the two above, of which a compiler may inline a part. */
	TAP_CALL("register_ftrace_function", on_ftrace_startup, leave_ftrace),
	TAP_CALL("unregister_ftrace_function", on_ftrace_shutdown, leave_ftrace),
	TAP_CALL("ftrace_startup_subops", on_ftrace_startup, leave_ftrace, .flags = TAP_OPTIONAL),
	TAP_CALL("ftrace_shutdown_subops", on_ftrace_shutdown, leave_ftrace, .flags = TAP_OPTIONAL),
	TAP_CALL("ftrace_set_filter_ip", on_ftrace_filter, leave_ftrace),
	TAP_CALL("ftrace_modify_all_code", on_ftrace_update, leave_ftrace),
	TAP_CALL("ftrace_module_enable", on_ftrace_module, leave_ftrace),
	TAP_SYMBOL("ftrace_ops_list", &ops_list, .flags = TAP_OPTIONAL),
	{}
};

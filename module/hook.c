// SPDX-License-Identifier: GPL-2.0-only
/*
 * By default a hook is attached through ftrace, with an ftrace_ops that is
 * permanent: it is cheaper than a kprobe, and nobody can switch it off.  All
 * hooks share one, because each that is unregistered waits for several grace
 * periods.
 */
#include <linux/kprobes.h>
#include <linux/sched/clock.h>

#include "arch.h"
#include "compat/compat.h"
#include "emit.h"
#include "fault.h"
#include "watchdog.h"

#define MAX_HOOKS 64

/* How far past a symbol ftrace may place its call. */
#define ENTRY_SIZE 16

/* Tasks queue for ftrace_lock inside some of the hooked functions. */
#define MAX_RETURNS 128

struct point {
	unsigned long addr;   /* 0 if not in use */
	unsigned long traced; /* the same, if attached through ftrace */
	void (*enter)(struct pt_regs *regs);
	const struct hook *hook;
	enum textpoke_attachment attachment;
	bool breakpoint; /* a kprobe here is one, and no ftrace callback */
	bool fired;
	bool probed, return_probed;
	struct kprobe probe;
	struct kretprobe return_probe;
};

static struct point points[MAX_HOOKS + 1]; /* the last stays empty */
static unsigned int nr_points;
static bool by_kprobe, ops_registered;
static bool disarmable; /* some hook that sees changes is a kprobe */
static const char *bad_hook;

/* The kprobes' count of missed calls that has been reported, and when it was last right. */
static atomic_long_t known_misses;
static u64 checked_at;

#define for_each_hook(point) for (point = points; point < points + nr_points; point++)

static int refuse(const struct point *point, const char *what, int err)
{
	bad_hook = point->hook->symbol;
	pr_err("hook %s %s (error %d)\n", bad_hook, what, err);
	return err;
}

static void textpoke_hook(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			  struct ftrace_regs *regs)
{
	struct point *point;

	/* The tables start with the hooks that run most. */
	for (point = points; ip - point->traced >= ENTRY_SIZE; point++)
		if (unlikely(!point->hook))
			return;
	if (unlikely(!point->fired))
		point->fired = true;
	point->enter((struct pt_regs *)regs);
}

static struct ftrace_ops ops = {
	.func = textpoke_hook,
	.flags = FTRACE_OPS_FL_PERMANENT | FTRACE_WITH_ARGUMENTS | FTRACE_WITHOUT_GUARD,
};

static int on_probe(struct kprobe *probe, struct pt_regs *regs)
{
	struct point *point = container_of(probe, struct point, probe);

	/* A loss is reported before the changes that follow it. */
	if (!(point->hook->flags & HOOK_MAY_MISS) && !in_nmi())
		hooks_report_missed();
	point->fired = true;
	point->enter(regs);
	return 0;
}

static struct point *point_of(struct kretprobe_instance *instance)
{
	struct kretprobe *probe = get_kretprobe(instance);

	return probe ? container_of(probe, struct point, return_probe) : NULL;
}

static int on_call(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct point *point = point_of(instance);

	return !(point && point->hook->call(regs));
}

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct point *point = point_of(instance);

	if (point)
		point->hook->leave();
	return 0;
}

/*
 * A breakpoint with a post handler is never optimised.  If ours were, that
 * would happen a moment after attaching, and open every recording.
 */
static void stay_a_breakpoint(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static int attach_probes(struct point *point)
{
	const struct hook *hook = point->hook;
	int err;

	if (!hook->leave || point->breakpoint) {
		point->probe = (struct kprobe){
			.symbol_name = hook->symbol,
			.pre_handler = hook->leave ? NULL : on_probe,
			.post_handler = point->breakpoint ? stay_a_breakpoint : NULL,
		};
		err = fault() ?: register_kprobe(&point->probe);
		if (err)
			return err;
		point->probed = true;
	}
	if (hook->leave) {
		point->return_probe = (struct kretprobe){
			.kp.symbol_name = hook->symbol,
			.entry_handler = on_call,
			.handler = on_return,
			.maxactive = MAX_RETURNS,
		};
		err = fault() ?: register_kretprobe(&point->return_probe);
		if (err)
			return err;
		point->return_probed = true;
	}
	return 0;
}

/*
 * All at once, to wait for one grace period and not for one each.  The only sign
 * that the kernel has failed to remove a probe is that it clears the address.
 */
static int remove_probes(void)
{
	static struct kretprobe *return_probes[MAX_HOOKS];
	static struct kprobe *probes[MAX_HOOKS];
	unsigned int nr_probes = 0, nr_return_probes = 0;
	struct point *point;

	for_each_hook(point) {
		if (point->probed)
			probes[nr_probes++] = &point->probe;
		if (point->return_probed)
			return_probes[nr_return_probes++] = &point->return_probe;
		point->probed = false;
		point->return_probed = false;
	}
	unregister_kretprobes(return_probes, nr_return_probes);
	unregister_kprobes(probes, nr_probes);

	while (nr_return_probes--)
		if (!return_probes[nr_return_probes]->kp.addr)
			return -EBUSY;
	while (nr_probes--)
		if (!probes[nr_probes]->addr)
			return -EBUSY;
	return 0;
}

int hooks_attach(void)
{
	struct point *point, *first_traced = NULL;
	int err;

	bad_hook = NULL;
	checked_at = local_clock();
	atomic_long_set(&known_misses, 0);
	for_each_hook(point) {
		point->fired = false;
		point->probe.nmissed = 0;
	}

	for_each_hook(point) {
		if (point->attachment == TEXTPOKE_HOOK_FTRACE && !first_traced)
			first_traced = point;
		if (point->attachment != TEXTPOKE_HOOK_KPROBE)
			continue;
		err = attach_probes(point);
		if (err)
			return refuse(point, "cannot be probed", err);
	}
	if (!first_traced)
		return 0;

	err = fault() ?: register_ftrace_function(&ops);
	if (err)
		return refuse(first_traced, "cannot be traced", err);
	ops_registered = true;
	return 0;
}

int hooks_detach(void)
{
	int err = remove_probes();

	if (err || !ops_registered)
		return err;
	ops_registered = false;
	/* For an ftrace_ops in a module, this waits for callbacks that were preempted too. */
	return fault() ?: unregister_ftrace_function(&ops);
}

/* A kprobe does not run while another is running on its CPU. */
void hooks_report_missed(void)
{
	u64 now = local_clock();
	struct point *point;
	long misses = 0;

	for_each_hook(point)
		if (point->attachment == TEXTPOKE_HOOK_KPROBE && !point->hook->leave &&
		    !(point->hook->flags & HOOK_MAY_MISS))
			misses += READ_ONCE(point->probe.nmissed);
	if (atomic_long_xchg(&known_misses, misses) < misses) {
		cause_forget();
		emit_lost(TEXTPOKE_LOST_MISSED, 0, READ_ONCE(checked_at));
	}
	WRITE_ONCE(checked_at, now);
}

int hooks_blame(void)
{
	struct point *point, *last = NULL;

	for_each_hook(point) {
		if (!point->addr || !(point->hook->flags & HOOK_PROVEN))
			continue;
		if (!point->fired)
			return refuse(point, "did not run when a static key changed", -ENOEXEC);
		last = point;
	}
	return refuse(last, "did not see what the self-test changed", -ENOEXEC);
}

/*
 * Modules have no call that looks a symbol up.  But register_kprobe() fills in
 * the address before it decides whether the symbol can be probed.
 */
static int look_up(struct point *point)
{
	int err = fault();

	if (err || fault_hides(point->hook->symbol))
		return err;
	point->probe.symbol_name = point->hook->symbol;
	point->probe.flags = KPROBE_FLAG_DISABLED;
	point->probed = !register_kprobe(&point->probe);
	point->breakpoint = !kprobe_ftrace(&point->probe);
	point->addr = (unsigned long)point->probe.addr;
	return 0;
}

static bool is_wanted(const struct point *point)
{
	unsigned int flags = point->hook->flags;

	if (flags & HOOK_IF_DISARMABLE && !disarmable)
		return false;
	if (flags & HOOK_OR)
		return !point[-1].addr;
	return !(flags & HOOK_AND) || point[-1].addr;
}

static int choose_attachment(struct point *point)
{
	int err = -EINVAL;

	if (!by_kprobe && !point->hook->leave)
		err = fault() ?: ftrace_set_filter_ip(&ops, point->addr, 0, 0);
	if (err && err != -EINVAL)
		return err;
	disarmable |= err && !point->hook->leave;
	point->traced = err ? 0 : point->addr;
	point->attachment = err ? TEXTPOKE_HOOK_KPROBE : TEXTPOKE_HOOK_FTRACE;
	return 0;
}

static int add_hook(const struct hook *hook)
{
	struct point *point;
	int err;

	if (WARN_ON(nr_points == MAX_HOOKS))
		return -E2BIG;
	point = &points[nr_points++];
	point->hook = hook;
	point->enter = hook->enter;
	if (!is_wanted(point))
		return 0;

	err = look_up(point);
	if (err)
		return refuse(point, "cannot be looked up", err);
	if (!point->addr && (hook->flags & HOOK_OPTIONAL || hook[1].flags & HOOK_OR))
		return 0;
	if (!point->addr && hook->flags & HOOK_OR)
		pr_err("hook %s is not in this kernel\n", hook[-1].symbol);
	if (!point->addr)
		return refuse(point, "is not in this kernel", -ENOEXEC);

	if (hook->addr)
		*hook->addr = point->addr;
	if (!hook->enter && !hook->leave)
		return 0;
	err = choose_attachment(point);
	return err ? refuse(point, "cannot be traced", err) : 0;
}

int hooks_init(bool kprobes)
{
	const struct hook *tables[] = { arch_hooks, generic_hooks, watchdog_hooks };
	const struct hook *hook;
	unsigned int i;
	int err = 0;

	by_kprobe = kprobes;
	for (i = 0; i < ARRAY_SIZE(tables); i++)
		for (hook = tables[i]; !err && hook->symbol; hook++)
			err = add_hook(hook);
	/* These were never armed, and it is only disarming that can fail. */
	remove_probes();
	if (err)
		hooks_exit();
	return err;
}

void hooks_exit(void)
{
	/* An empty filter takes no memory.  A dead ftrace keeps ours, and never looks at it. */
	ftrace_set_filter(&ops, NULL, 0, 1);
}

bool hooks_are_disarmable(void)
{
	return disarmable;
}

void hooks_info(struct textpoke_info *info)
{
	if (by_kprobe)
		info->flags |= TEXTPOKE_INFO_KPROBES;
	strscpy(info->bad_hook, bad_hook ?: "", sizeof(info->bad_hook));
}

int hooks_describe(struct textpoke_hook *description)
{
	unsigned int index = 0;
	struct point *point;

	for_each_hook(point) {
		if ((!point->hook->enter && !point->hook->leave) || index++ != description->index)
			continue;
		description->attachment = point->attachment;
		strscpy_pad(description->symbol, point->hook->symbol, sizeof(description->symbol));
		return 0;
	}
	return -ENOENT;
}

unsigned long hooks_next_site(unsigned int *cursor)
{
	while (*cursor < nr_points) {
		const struct point *point = &points[(*cursor)++];

		if (point->addr && (point->attachment || point->hook->flags & HOOK_BYSTANDER))
			return point->addr;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * By default a tap is attached through ftrace, with an ftrace_ops that is
 * permanent: it is cheaper than a kprobe, and nobody can switch it off.  All
 * taps share one, because each that is unregistered waits for several grace
 * periods.
 */
#include <linux/kprobes.h>
#include <linux/sched/clock.h>

#include "attach.h"
#include "compat/compat.h"
#include "emit.h"
#include "fault.h"
#include "keys.h"
#include "lookup.h"

#define MAX_TAPS 72

/* How far past a symbol ftrace may place its call. */
#define ENTRY_SIZE 16

/* Tasks queue for ftrace_lock inside some of the tapped functions. */
#define MAX_RETURNS 128

struct point {
	unsigned long addr;   /* 0 if not in use */
	unsigned long traced; /* the same, if attached through ftrace */
	void (*enter)(struct pt_regs *regs);
	const struct tap *tap;
	enum textpoke_attachment attachment;
	bool breakpoint; /* a kprobe here is one, and no ftrace callback */
	bool fired;
	bool probed, return_probed;
	struct kprobe probe;
	struct kretprobe return_probe;
};

static struct point points[MAX_TAPS + 1]; /* the last stays empty */
static unsigned int nr_points;
static bool by_kprobe, ops_registered;
static bool disarmable; /* some tap that sees changes is a kprobe */
static const char *bad_tap;

/* The kprobes' count of missed calls that has been reported, and when it was last right. */
static atomic_long_t known_misses;
static u64 checked_at;

#define for_each_tap(point) for (point = points; point < points + nr_points; point++)

static int refuse(const struct point *point, const char *what, int err)
{
	bad_tap = point->tap->symbol;
	pr_err("tap %s %s (error %d)\n", bad_tap, what, err);
	return err;
}

static __always_inline void fire(struct point *point, struct pt_regs *regs)
{
	if (fault_breaks(point->tap->symbol))
		return;
	if (unlikely(!point->fired))
		point->fired = true;
	point->enter(regs);
}

static void textpoke_tap(unsigned long ip, unsigned long parent_ip, struct ftrace_ops *ops,
			 struct ftrace_regs *regs)
{
	struct point *point;

	/* The tables start with the taps that run most. */
	for (point = points; ip - point->traced >= ENTRY_SIZE; point++)
		if (unlikely(!point->tap))
			return;
	fire(point, (struct pt_regs *)regs);
}

static struct ftrace_ops ops = {
	.func = textpoke_tap,
	.flags = FTRACE_OPS_FL_PERMANENT | FTRACE_WITH_ARGUMENTS | FTRACE_WITHOUT_GUARD,
};

static int on_probe(struct kprobe *probe, struct pt_regs *regs)
{
	struct point *point = container_of(probe, struct point, probe);

	/* A loss is reported before the changes that follow it. */
	if (!(point->tap->flags & TAP_MAY_MISS) && !in_nmi())
		taps_report_missed();
	fire(point, regs);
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

	return !(point && point->tap->call(regs));
}

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct point *point = point_of(instance);

	if (point)
		point->tap->leave();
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
	const struct tap *tap = point->tap;
	int err;

	if (!tap->leave || point->breakpoint) {
		point->probe = (struct kprobe){
			.symbol_name = tap->symbol,
			.pre_handler = tap->leave ? NULL : on_probe,
			.post_handler = point->breakpoint ? stay_a_breakpoint : NULL,
		};
		err = fault() ?: register_kprobe(&point->probe);
		if (err)
			return err;
		point->probed = true;
	}
	if (tap->leave) {
		point->return_probe = (struct kretprobe){
			.kp.symbol_name = tap->symbol,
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
	static struct kretprobe *return_probes[MAX_TAPS];
	static struct kprobe *probes[MAX_TAPS];
	unsigned int nr_probes = 0, nr_return_probes = 0;
	struct point *point;

	for_each_tap(point) {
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

int taps_attach(void)
{
	struct point *point, *first_traced = NULL;
	int err;

	bad_tap = NULL;
	checked_at = local_clock();
	atomic_long_set(&known_misses, 0);
	for_each_tap(point) {
		point->fired = false;
		point->probe.nmissed = 0;
	}

	for_each_tap(point) {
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

int taps_detach(void)
{
	int err = remove_probes();

	if (err || !ops_registered)
		return err;
	if (fault_breaks("detach"))
		return -EBUSY;
	ops_registered = false;
	/* For an ftrace_ops in a module, this waits for callbacks that were preempted too. */
	return unregister_ftrace_function(&ops);
}

/* A kprobe does not run while another is running on its CPU. */
void taps_report_missed(void)
{
	u64 now = local_clock();
	struct point *point;
	long misses = 0;

	for_each_tap(point)
		if (point->attachment == TEXTPOKE_HOOK_KPROBE && !point->tap->leave &&
		    !(point->tap->flags & TAP_MAY_MISS))
			misses += READ_ONCE(point->probe.nmissed);
	if (atomic_long_xchg(&known_misses, misses) < misses) {
		cause_forget(true);
		key_forget();
		emit_lost(TEXTPOKE_LOST_MISSED, 0, READ_ONCE(checked_at));
	}
	WRITE_ONCE(checked_at, now);
}

int taps_blame(void)
{
	struct point *point, *last = NULL;

	for_each_tap(point) {
		if (!point->addr || !(point->tap->flags & TAP_PROVEN))
			continue;
		if (!point->fired)
			return refuse(point, "did not run when a static key changed", -ENOEXEC);
		last = point;
	}
	return refuse(last, "did not see what the self-test changed", -ENOEXEC);
}

int taps_fail(const char *part, const char *what)
{
	bad_tap = part;
	pr_err("the self-test failed: the %s %s\n", part, what);
	return -ENOEXEC;
}

/* Returns 1 if the row is for this kernel, 0 if not, or an error. */
static int __init is_wanted(const struct tap *tap)
{
	struct found_symbol with = {}, without = {};
	int err = 0;

	if (tap->flags & TAP_IF_DISARMABLE && !disarmable)
		return 0;
	if (tap->with)
		err = lookup_symbol(tap->with, &with);
	if (!err && tap->without)
		err = lookup_symbol(tap->without, &without);
	if (err)
		return err;
	return (with.addr || !tap->with) && !without.addr;
}

/* textpoke_tap() could not tell the two apart, and would run only the first. */
static bool __init has_twin(const struct point *point)
{
	const struct point *other;

	for (other = points; other < point; other++)
		if (other->enter && point->enter &&
		    abs((long)(other->addr - point->addr)) < ENTRY_SIZE)
			return true;
	return false;
}

static int __init choose_attachment(struct point *point)
{
	int err = -EINVAL;

	if (!by_kprobe && point->enter)
		err = fault() ?: ftrace_set_filter_ip(&ops, point->addr, 0, 0);
	if (err && err != -EINVAL)
		return refuse(point, "cannot be traced", err);
	disarmable |= err && point->enter;
	point->traced = err ? 0 : point->addr;
	point->attachment = err ? TEXTPOKE_HOOK_KPROBE : TEXTPOKE_HOOK_FTRACE;
	return 0;
}

static int __init add_tap(const struct tap *tap)
{
	struct found_symbol symbol;
	struct point *point;
	int err;

	if (WARN_ON(nr_points == MAX_TAPS))
		return -E2BIG;
	point = &points[nr_points++];
	point->tap = tap;
	point->enter = tap->enter;

	err = is_wanted(tap);
	if (!err)
		return 0;
	if (err > 0)
		err = lookup_symbol(tap->symbol, &symbol);
	if (err)
		return refuse(point, "cannot be looked up", err);
	if (!symbol.addr && tap->flags & TAP_OPTIONAL)
		return 0;
	if (!symbol.addr && tap->without)
		pr_err("tap %s is not in this kernel\n", tap->without);
	if (!symbol.addr)
		return refuse(point, "is not in this kernel", -ENOEXEC);

	point->addr = symbol.addr;
	point->breakpoint = !symbol.traceable;
	if (has_twin(point))
		return refuse(point, "is on the same function as another", -EEXIST);
	if (tap->addr)
		*tap->addr = symbol.addr;
	return tap->enter || tap->leave ? choose_attachment(point) : 0;
}

/* Adds the rows that have TAP_IF_DISARMABLE, or those that do not. */
static int __init add_tables(const struct tap *const *tables, unsigned int if_disarmable)
{
	const struct tap *tap;
	int err = 0;

	for (; *tables; tables++)
		for (tap = *tables; !err && tap->symbol; tap++)
			if ((tap->flags & TAP_IF_DISARMABLE) == if_disarmable)
				err = add_tap(tap);
	return err;
}

int __init taps_init(const struct tap *const *tables, bool kprobes)
{
	int err;

	by_kprobe = kprobes;
	err = add_tables(tables, 0) ?: add_tables(tables, TAP_IF_DISARMABLE);
	lookup_finish();
	if (err)
		taps_exit();
	return err;
}

void taps_exit(void)
{
	/* An empty filter takes no memory.  A dead ftrace keeps ours, and never looks at it. */
	ftrace_set_filter(&ops, NULL, 0, 1);
}

bool taps_are_disarmable(void)
{
	return disarmable;
}

void taps_info(struct textpoke_info *info)
{
	if (by_kprobe)
		info->flags |= TEXTPOKE_INFO_KPROBES;
	strscpy(info->bad_hook, bad_tap ?: "", sizeof(info->bad_hook));
}

int taps_describe(struct textpoke_hook *description)
{
	unsigned int index = 0;
	struct point *point;

	for_each_tap(point) {
		if ((!point->tap->enter && !point->tap->leave) || index++ != description->index)
			continue;
		description->attachment = point->attachment;
		strscpy_pad(description->symbol, point->tap->symbol, sizeof(description->symbol));
		return 0;
	}
	return -ENOENT;
}

unsigned long taps_next_site(unsigned int *cursor)
{
	while (*cursor < nr_points) {
		const struct point *point = &points[(*cursor)++];

		if (point->addr && (point->attachment || point->tap->flags & TAP_BYSTANDER))
			return point->addr;
	}
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/* Keys, a static call, an ftrace callback and kprobes, with code of their own to patch. */
#include <linux/delay.h>
#include <linux/ftrace.h>
#include <linux/jump_label.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/static_call.h>

#include "testkit.h"

static DEFINE_STATIC_KEY_FALSE(testkit_key1);
static DEFINE_STATIC_KEY_FALSE(testkit_key70);
static unsigned long hits;

#define SITE(key)                           \
	if (static_branch_unlikely(&(key))) \
	WRITE_ONCE(hits, __COUNTER__)
#define TEN(x) \
	x;     \
	x;     \
	x;     \
	x;     \
	x;     \
	x;     \
	x;     \
	x;     \
	x;     \
	x

static noinline void testkit_one_site(void)
{
	SITE(testkit_key1);
}

static noinline void testkit_seventy_sites(void)
{
	TEN(SITE(testkit_key70));
	TEN(SITE(testkit_key70));
	TEN(SITE(testkit_key70));
	TEN(SITE(testkit_key70));
	TEN(SITE(testkit_key70));
	TEN(SITE(testkit_key70));
	TEN(SITE(testkit_key70));
}

static noinline void testkit_left(void)
{
	WRITE_ONCE(hits, 1);
}

static noinline void testkit_right(void)
{
	WRITE_ONCE(hits, 2);
}

DEFINE_STATIC_CALL(testkit_call, testkit_left);

static noinline void testkit_caller(void)
{
	static_call(testkit_call)();
	WRITE_ONCE(hits, 3);
}

static noinline void testkit_traced(void)
{
	WRITE_ONCE(hits, 4);
}

/* Never runs, so a stray write to it does no harm. */
static noinline __used void testkit_spare(void)
{
	asm volatile(".rept 64; nop; .endr");
}

/* A probe on this needs a slot.  arm64 would simulate a nop. */
#ifdef CONFIG_ARM64
#define FILLER "mov x9, x9"
#else
#define FILLER "nop"
#endif

/* Has room for the jump of an optimised probe at each of two sites. */
extern const long testkit_probe_offsets[2];
static noinline void testkit_probed(void)
{
	asm volatile(".rept 16; nop; .endr\n"
		     "1: .rept 16; " FILLER "; .endr\n"
		     "2: .rept 16; " FILLER "; .endr\n"
		     ".pushsection .data; .balign 8\n"
		     "testkit_probe_offsets: .quad 1b - testkit_probed, 2b - testkit_probed\n"
		     ".popsection");
}

const u8 *key1_site(void)
{
	struct jump_entry *entry = THIS_MODULE->jump_entries;

	while (jump_entry_key(entry) != &testkit_key1.key)
		entry++;
	return (const u8 *)jump_entry_code(entry);
}

static int repeat(const char *count, int (*step)(void))
{
	unsigned int n;
	int err = kstrtouint(count, 0, &n);

	while (!err && n-- && !fatal_signal_pending(current)) {
		err = step();
		cond_resched();
	}
	return err;
}

/* The kernel warns if a key is switched off while it is being switched on. */
static void toggle(struct static_key_false *key)
{
	static DEFINE_MUTEX(lock);

	mutex_lock(&lock);
	if (static_key_enabled(key))
		static_branch_disable(key);
	else
		static_branch_enable(key);
	mutex_unlock(&lock);
}

static int step_key1(void)
{
	toggle(&testkit_key1);
	testkit_one_site();
	return 0;
}

static int step_key70(void)
{
	toggle(&testkit_key70);
	testkit_seventy_sites();
	return 0;
}

static int step_call(void)
{
	static bool right;

	right = !right;
	if (right)
		static_call_update(testkit_call, &testkit_right);
	else
		static_call_update(testkit_call, &testkit_left);
	testkit_caller();
	return 0;
}

/* The type of the last argument differs between kernels. */
static notrace void testkit_callback(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
				     void *regs)
{
	WRITE_ONCE(hits, 5);
}

static struct ftrace_ops tracer = { .func = (void *)testkit_callback };

static int step_tracer(void)
{
	static char name[] = "testkit_traced";
	static bool filtered;
	int err;

	if (tracer.flags & FTRACE_OPS_FL_ENABLED)
		return unregister_ftrace_function(&tracer);
	err = filtered ? 0 : ftrace_set_filter(&tracer, name, strlen(name), 1);
	filtered = !err;
	err = err ?: register_ftrace_function(&tracer);
	if (!err)
		testkit_traced();
	return err;
}

int flip_key1(const char *count)
{
	return repeat(count, step_key1);
}

int flip_key70(const char *count)
{
	return repeat(count, step_key70);
}

int flip_call(const char *count)
{
	return repeat(count, step_call);
}

int flip_tracer(const char *count)
{
	return repeat(count, step_tracer);
}

enum {
	PLAIN,
	OPTIMISED,
	ENTRY,
	RETURN,
	KINDS
};
static const char *const kinds[KINDS] = { "plain", "optimised", "entry", "return" };
static struct kretprobe probes[KINDS];
static bool registered[KINDS];

static int on_probe(struct kprobe *probe, struct pt_regs *regs)
{
	return 0;
}

static void after_probe(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static int on_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	return 0;
}

#ifdef CONFIG_OPTPROBES
static int await_optimiser(const u8 *site)
{
	while (READ_ONCE(*site) != JMP32_INSN_OPCODE) {
		if (fatal_signal_pending(current))
			return -EINTR;
		msleep(20);
	}
	return 0;
}
#else
static int await_optimiser(const u8 *site)
{
	return 0;
}
#endif

int probe_add(const char *name)
{
	int kind = match_string(kinds, KINDS, name), err;
	struct kprobe *probe;

	if (kind < 0 || registered[kind])
		return -EINVAL;
	probes[kind] = (struct kretprobe){ .handler = on_return };
	probe = &probes[kind].kp;
	if (kind == ENTRY || kind == RETURN)
		probe->symbol_name = kind == ENTRY ? "testkit_left" : "testkit_right";
	else
		probe->addr = (void *)testkit_probed + testkit_probe_offsets[kind];
	/* The kernel never optimises a probe that has a post-handler. */
	if (kind == PLAIN)
		probe->post_handler = after_probe;
	if (kind != RETURN)
		probe->pre_handler = on_probe;

	err = kind == RETURN ? register_kretprobe(&probes[kind]) : register_kprobe(probe);
	registered[kind] = !err;
	if (!err && kind == OPTIMISED)
		err = await_optimiser((u8 *)probe->addr);
	testkit_probed();
	testkit_left();
	testkit_right();
	return err;
}

int probe_remove(const char *name)
{
	int kind = match_string(kinds, KINDS, name);

	if (kind < 0 || !registered[kind])
		return -EINVAL;
	if (kind == RETURN)
		unregister_kretprobe(&probes[kind]);
	else
		unregister_kprobe(&probes[kind].kp);
	registered[kind] = false;
	return 0;
}

/* The last byte of the NOP that ftrace has put in testkit_traced(). */
static unsigned long corruptible(void)
{
#ifdef CONFIG_ARM64
	static const u8 nop[] = { 0xe9, 0x03, 0x1e, 0xaa, 0x1f, 0x20, 0x03, 0xd5 };
#else
	static const u8 nop[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 };
#endif
	const u8 *code = (const u8 *)testkit_traced;
	int at;

	/* objtool takes an address within a function for the target of a call. */
	OPTIMIZER_HIDE_VAR(code);
	/* 5.10 chooses its NOPs by the processor, and this is the one for AMD's. */
	if (!memcmp(code, "\x66\x66\x66\x66\x90", 5))
		return (unsigned long)code + 4;
	for (at = 0; at < 16; at++)
		if (!memcmp(code + at, nop, sizeof(nop)))
			return (unsigned long)code + at + sizeof(nop) - 1;
	return 0;
}

void patching_show(struct seq_file *out)
{
	int kind;

	for (kind = PLAIN; kind <= OPTIMISED; kind++)
		seq_printf(out, "%s testkit_probed+%#lx\n", kinds[kind],
			   testkit_probe_offsets[kind]);
	seq_printf(out, "spare %#lx\n", (unsigned long)testkit_spare);
	seq_printf(out, "corruptible %#lx\n", corruptible());
}

void patching_exit(void)
{
	int kind;

	for (kind = 0; kind < KINDS; kind++)
		probe_remove(kinds[kind]);
	if (tracer.flags & FTRACE_OPS_FL_ENABLED)
		unregister_ftrace_function(&tracer);
	ftrace_set_filter(&tracer, NULL, 0, 1);
}

// SPDX-License-Identifier: GPL-2.0-only
/* The hooks that every architecture has: on what asks for a change, and on regions' lives. */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/kprobes.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "barrier.h"
#include "code.h"
#include "compat/compat.h"
#include "emit.h"
#include "generic.h"
#include "ranges.h"

/* No kprobe displaces more than this from its address on. */
#define PROBE_SIZE 5

void on_key_update(struct pt_regs *regs)
{
	cause_claim_key((void *)argument(regs, 0), (void *)argument(regs, 1),
			(void *)argument(regs, 2), (u8)argument(regs, 3));
}

void claim_range(struct cause cause, unsigned long addr, unsigned long size)
{
	cause.op = cause.op ?: cause_new_op();
	/* A claim on new code that is still there is of something that failed. */
	cause_release(CLAIM_CODE);
	cause_claim(CLAIM_RANGE, &(struct claim){ .cause = cause, .addr = addr, .size = size });
}

static void claim_code(struct cause cause, enum textpoke_kind kind)
{
	cause_claim(CLAIM_CODE, &(struct claim){ .cause = cause, .kind = kind });
}

static void report_region(const struct cause *cause, unsigned long addr, unsigned long size,
			  enum textpoke_kind kind)
{
	struct textpoke_region region = { .addr = addr, .size = size, .kind = kind };

	emit_region_add(cause, &region, NULL);
}

bool report_claimed_code(unsigned long addr, unsigned long size, enum textpoke_mechanism mechanism,
			 struct cause *cause)
{
	struct claim claim;

	if (!cause_find(CLAIM_CODE, &claim) || claim.cause.mechanism != mechanism)
		return false;
	cause_release(CLAIM_CODE);
	*cause = claim.cause;
	report_region(cause, addr, size, claim.kind);
	return true;
}

void report_poisoning(unsigned long addr, unsigned long size, u32 fill)
{
	struct cause cause = cause_of(TEXTPOKE_BPF, TEXTPOKE_FREED, 0);

	barrier_expect_write(addr, NULL, fill, size);
	cause_drop_ranges(addr, size);
	emit_region_del(&cause, addr, size, TEXTPOKE_KIND_BPF_JIT);
	code_report_write(&cause, addr, NULL, fill, size);
}

/* Pages that become executable, and pages that are freed */

/* Blank memory repeats one instruction, of up to four bytes. */
static bool starts_blank(unsigned long addr)
{
	u8 bytes[16];

	return !copy_from_kernel_nofault(bytes, (void *)addr, sizeof(bytes)) &&
	       !memcmp(bytes, bytes + 4, sizeof(bytes) - 4);
}

static bool report_module(unsigned long addr, unsigned long size, struct cause *cause)
{
	bool init;
	struct module *mod = ranges_loading_module(addr, &init);

	if (!mod)
		return false;
	*cause = cause_of(TEXTPOKE_MODULE, TEXTPOKE_LOADED, 0);
	cause->name = mod->name;
	report_region(cause, addr, size, init ? TEXTPOKE_KIND_MODULE_INIT : TEXTPOKE_KIND_MODULE);
	if (!init)
		code_report_symbols(cause, mod);

	/* This claims no write, but tells later hooks what the task is busy with. */
	claim_range(*cause, addr, 0);
	return true;
}

/* Reports the region that new pages make, unless they have one, and sets @cause. */
static void report_pages(unsigned long addr, unsigned long size, struct cause *cause)
{
	bool blank = starts_blank(addr);
	struct claim claim;

	if (!blank && cause_find(CLAIM_RANGE, &claim) && claim.addr == addr &&
	    claim.cause.mechanism == TEXTPOKE_BPF) {
		*cause = claim.cause;
	} else if (cause_find(CLAIM_SCOPE, &claim)) {
		*cause = claim.cause;
		report_region(cause, addr, size,
			      blank ? TEXTPOKE_KIND_POOL : TEXTPOKE_KIND_TRAMPOLINE);
	} else if (blank || !report_claimed_code(addr, size, TEXTPOKE_BPF, cause)) {
		/* Whoever is about to place code has first had to make room for it. */
		if (cause_find(CLAIM_CODE, &claim))
			*cause = claim.cause;
		report_region(cause, addr, size, TEXTPOKE_KIND_POOL);
	}
}

void report_executable(unsigned long addr, unsigned long size)
{
	struct cause cause = cause_of(TEXTPOKE_OTHER, TEXTPOKE_NO_ACTION, 0);
	unsigned long end;

	if (size == PAGE_SIZE && arch_is_executable(addr, &end) && code_report_again(&cause, addr))
		return;

	barrier_expect(addr, size, OUTCOME_EXECUTABLE, 0);
	if (!report_module(addr, size, &cause))
		report_pages(addr, size, &cause);
	code_report_image(&cause, addr, size);
}

void on_executable(struct pt_regs *regs)
{
	int pages = argument(regs, 1);

	if (pages > 0)
		report_executable(argument(regs, 0), (unsigned long)pages << PAGE_SHIFT);
}

static void on_vfree(struct pt_regs *regs)
{
	unsigned long addr = argument(regs, 0), size;
	struct claim scope;
	struct cause cause;

	/* Code is never freed from an interrupt.  A guard page ends the run. */
	size = addr && in_task() ? ranges_executable_size(addr) : 0;
	if (!size)
		return;
	cause = cause_find(CLAIM_SCOPE, &scope) ? scope.cause :
						  cause_of(TEXTPOKE_OTHER, TEXTPOKE_FREED, 0);
	cause_drop_ranges(addr, size);
	code_forget(addr, size);
	barrier_expect(addr, size, OUTCOME_GONE, 0);
	emit_region_del(&cause, addr, size, TEXTPOKE_KIND_POOL);
}

/* ftrace.  Its own code cannot be traced, so these are all kretprobes. */

/* The outermost call makes the operation, and the first to know of a callback names it. */
static bool enter_ftrace(const struct ftrace_ops *ops, enum textpoke_action action)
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

static void leave_ftrace(void)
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

static bool on_ftrace_update(struct pt_regs *regs)
{
	return enter_ftrace(NULL, TEXTPOKE_UPDATED);
}

/* Kprobes */

static struct cause cause_of_probe(unsigned long probe, enum textpoke_action action)
{
	return cause_of(TEXTPOKE_KPROBE, action, (unsigned long)((struct kprobe *)probe)->addr);
}

void claim_slot(unsigned long probed)
{
	claim_code(cause_of(TEXTPOKE_KPROBE, TEXTPOKE_PREPARED, probed), TEXTPOKE_KIND_INSN_SLOT);
}

void on_kprobe_prepare(struct pt_regs *regs)
{
	claim_slot((unsigned long)((struct kprobe *)argument(regs, 0))->addr);
}

static void claim_probe(unsigned long probe, enum textpoke_action action)
{
	struct cause cause = cause_of_probe(probe, action);

	claim_range(cause, cause.addr, PROBE_SIZE);
}

void on_kprobe_arm(struct pt_regs *regs)
{
	claim_probe(argument(regs, 0), TEXTPOKE_ARMED);
}

void on_kprobe_disarm(struct pt_regs *regs)
{
	claim_probe(argument(regs, 0), TEXTPOKE_DISARMED);
}

static void on_kprobe_disable(struct pt_regs *regs)
{
	struct cause cause = cause_of_probe(argument(regs, 0), TEXTPOKE_DISARMED);

	emit_request(&cause);
}

static void on_slot_free(struct pt_regs *regs)
{
	struct cause cause = cause_of(TEXTPOKE_KPROBE, TEXTPOKE_FREED, 0);

	emit_region_del(&cause, argument(regs, 1), 1, TEXTPOKE_KIND_INSN_SLOT);
}

#ifdef CONFIG_OPTPROBES
static_assert(offsetof(struct optimized_kprobe, kp) == 0);

static void on_optprobe_prepare(struct pt_regs *regs)
{
	claim_code(cause_of_probe(argument(regs, 0), TEXTPOKE_PREPARED),
		   TEXTPOKE_KIND_OPTINSN_SLOT);
}

static void on_optimise(struct pt_regs *regs)
{
	struct claim claim = { .cause = cause_of(TEXTPOKE_KPROBE, TEXTPOKE_OPTIMISED, 0) };
	struct list_head *link;

	list_for_each(link, (struct list_head *)argument(regs, 0))
		claim.count++;
	if (claim.count)
		cause_claim(CLAIM_NEXT, &claim);
}

static void on_unoptimise(struct pt_regs *regs)
{
	claim_probe(argument(regs, 0), TEXTPOKE_UNOPTIMISED);
}
#endif

/* BPF */

#ifdef CONFIG_BPF_JIT
static void on_bpf_compile(struct pt_regs *regs)
{
	const struct bpf_prog *prog = (void *)argument(regs, JIT_PROGRAM_ARGUMENT);
	struct cause cause = cause_of(TEXTPOKE_BPF, TEXTPOKE_LOADED, 0);

	/* The functions of a larger program are all called "F" at this stage. */
	if (!prog->is_func) {
		cause.name = prog->aux->name;
		cause.op = cause_new_op();
	}
	claim_code(cause, TEXTPOKE_KIND_BPF_JIT);
}

/* The site may follow a landing pad and one more instruction. */
static void on_bpf_poke(struct pt_regs *regs)
{
	cause_claim(CLAIM_RANGE, &(struct claim){
					 .cause = cause_of(TEXTPOKE_BPF, TEXTPOKE_UPDATED, 0),
					 .addr = argument(regs, 0),
					 .size = 3 * MCOUNT_INSN_SIZE,
				 });
}

static void report_bpf_name(const struct cause *cause, const struct bpf_ksym *ksym, u32 id)
{
	struct textpoke_region region = {
		.addr = ksym->start,
		.size = ksym->end - ksym->start,
		.kind = ksym->prog ? TEXTPOKE_KIND_BPF_PROG : TEXTPOKE_KIND_BPF_IMAGE,
		.id = id,
	};
	unsigned long end;

	emit_region_add(cause, &region, ksym->name);
	if (arch_is_executable(region.addr, &end))
		code_report_image(cause, region.addr, region.size);
}

/* A trampoline is named before its code is written.  A program may have no id yet. */
static void on_bpf_name(struct pt_regs *regs)
{
	const struct bpf_ksym *ksym = (void *)argument(regs, 0);
	struct cause cause = cause_of(TEXTPOKE_BPF, TEXTPOKE_LOADED, 0);

	if (ksym->prog)
		claim_range(cause, ksym->start, 0);
	/* With FineIBT, the check in front of a program then gets a name of its own. */
	if (ksym->prog || str_has_prefix(ksym->name, "__cfi_"))
		return;
	cause.name = ksym->name;
	cause.op = cause_new_op();
	claim_range(cause, ksym->start, ksym->end - ksym->start);
	report_bpf_name(&cause, ksym, 0);
}

/* The first descriptor goes to the task that has just named the program. */
static void on_bpf_descriptor(struct pt_regs *regs)
{
	const struct bpf_prog_aux *aux = ((struct bpf_prog *)argument(regs, 0))->aux;
	struct cause cause = cause_of(TEXTPOKE_BPF, TEXTPOKE_LOADED, 0);
	struct claim named;
	unsigned int i;

	if (!aux->ksym.prog || !cause_find(CLAIM_RANGE, &named) || named.size ||
	    named.addr != aux->ksym.start)
		return;
	cause_release(CLAIM_RANGE);

	/* The first function goes by the program's own name, and has none but on 5.10. */
	report_bpf_name(&cause, &aux->ksym, aux->id);
	for (i = 1; i < bpf_function_count(aux); i++)
		report_bpf_name(&cause, &aux->func[i]->aux->ksym, aux->id);
}
#endif

const struct hook generic_hooks[] = {
	/* It may sleep, so only an interrupt calls it within a kprobe, and that frees no code. */
	HOOK("vfree", on_vfree, HOOK_MAY_MISS),

	HOOK_CALL("ftrace_startup", on_ftrace_startup, leave_ftrace, 0),
	HOOK_CALL("ftrace_shutdown", on_ftrace_shutdown, leave_ftrace, 0),
	/* These call the two above, of which a compiler may inline a part. */
	HOOK_CALL("register_ftrace_function", on_ftrace_startup, leave_ftrace, 0),
	HOOK_CALL("unregister_ftrace_function", on_ftrace_shutdown, leave_ftrace, 0),
	HOOK_CALL("ftrace_startup_subops", on_ftrace_startup, leave_ftrace, HOOK_OPTIONAL),
	HOOK_CALL("ftrace_shutdown_subops", on_ftrace_shutdown, leave_ftrace, HOOK_OPTIONAL),
	HOOK_CALL("ftrace_set_filter_ip", on_ftrace_filter, leave_ftrace, 0),
	HOOK_CALL("ftrace_modify_all_code", on_ftrace_update, leave_ftrace, 0),
	HOOK_CALL("ftrace_module_enable", on_ftrace_update, leave_ftrace, 0),

	HOOK("__disable_kprobe", on_kprobe_disable, 0),
	HOOK("disable_kprobe", on_kprobe_disable, HOOK_OR),
	HOOK("__free_insn_slot", on_slot_free, 0),
#ifdef CONFIG_OPTPROBES
	HOOK("arch_prepare_optimized_kprobe", on_optprobe_prepare, 0),
	HOOK("arch_optimize_kprobes", on_optimise, 0),
	HOOK("arch_unoptimize_kprobe", on_unoptimise, 0),
#endif

#ifdef CONFIG_BPF_JIT
	HOOK("bpf_int_jit_compile", on_bpf_compile, 0),
	HOOK("bpf_ksym_add", on_bpf_name, 0),
	HOOK("security_bpf_prog", on_bpf_descriptor, 0),
	HOOK("bpf_prog_new_fd", on_bpf_descriptor, HOOK_OR),
	HOOK("__bpf_arch_text_poke", on_bpf_poke, 0),
	HOOK("bpf_arch_text_poke", on_bpf_poke, HOOK_OR),
#endif
	{}
};

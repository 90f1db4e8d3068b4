// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kprobes.h>

#include "emit.h"
#include "kprobes.h"

/* No kprobe displaces more than this from its address on. */
#define PROBE_SIZE 5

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

const struct tap kprobe_taps[] = {
	TAP("__disable_kprobe", on_kprobe_disable, .flags = TAP_OPTIONAL),
	TAP("disable_kprobe", on_kprobe_disable, .without = "__disable_kprobe"),
	TAP("__free_insn_slot", on_slot_free),
#ifdef CONFIG_OPTPROBES
	TAP("arch_prepare_optimized_kprobe", on_optprobe_prepare),
	TAP("arch_optimize_kprobes", on_optimise),
	TAP("arch_unoptimize_kprobe", on_unoptimise),
#endif
	{}
};

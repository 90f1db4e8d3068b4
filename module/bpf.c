// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bpf.h>
#include <linux/filter.h>

#include "arch.h"
#include "bpf.h"
#include "code.h"
#include "compat/compat.h"
#include "emit.h"
#include "witness.h"

/* The cause of code that has no name of its own at this stage. */
static struct cause cause_of_object(void)
{
	struct claim object;

	if (cause_find(CLAIM_OBJECT, &object))
		return object.cause;
	return cause_of(TEXTPOKE_BPF, TEXTPOKE_LOADED, 0);
}

/* Only those of struct_ops have not been named by now. */
void on_bpf_trampoline(struct pt_regs *regs)
{
	unsigned long addr = argument(regs, 1);
	struct claim named;

	if (!cause_find(CLAIM_RANGE, &named) || addr - named.addr >= named.size)
		claim_code(cause_of_object(), TEXTPOKE_KIND_BPF_IMAGE);
}

#ifdef CONFIG_BPF_JIT
/* Whatever code the task makes next belongs to @name. */
static struct cause begin_object(const char *name)
{
	struct claim object = { .cause = cause_of(TEXTPOKE_BPF, TEXTPOKE_LOADED, 0) };

	object.cause.name = name;
	object.cause.op = cause_new_op();
	cause_claim(CLAIM_OBJECT, &object);
	return object.cause;
}

static void begin_struct_ops(const char *name)
{
	char full[TEXTPOKE_NAME_LEN] = "bpf_struct_ops_";

	strlcat(full, name, sizeof(full));
	/* The first trampoline may need a new pool. */
	claim_code(begin_object(full), TEXTPOKE_KIND_BPF_IMAGE);
}

static void on_struct_ops_update(struct pt_regs *regs)
{
	begin_struct_ops(((struct bpf_map *)argument(regs, 0))->name);
}

static void on_struct_ops_test(struct pt_regs *regs)
{
	begin_struct_ops(((struct bpf_prog *)argument(regs, 0))->aux->name);
}

static void on_bpf_verify(struct pt_regs *regs)
{
	begin_object((*(struct bpf_prog **)argument(regs, 0))->aux->name);
}

static void on_bpf_compile(struct pt_regs *regs)
{
	const struct bpf_prog *prog = (void *)argument(regs, JIT_PROGRAM_ARGUMENT);
	struct claim claim = { .kind = TEXTPOKE_KIND_BPF_JIT };
	char by_tag[TEXTPOKE_NAME_LEN];

	/* The functions of a larger program are all called "F" at this stage. */
	if (prog->is_func) {
		claim.cause = cause_of_object();
	} else {
		claim.cause = cause_of(TEXTPOKE_BPF, TEXTPOKE_LOADED, 0);
		claim.cause.name = prog->aux->name;
		claim.cause.op = cause_new_op();
	}
	/* A crowd of filters pushes out their claims, and must not fail the self-test by that. */
	if (bpf_prog_was_classic(prog) && READ_ONCE(witness.task) != current) {
		cause_claim(CLAIM_FILTER, &claim);
		return;
	}
	if (!claim.cause.name || !*claim.cause.name) {
		snprintf(by_tag, sizeof(by_tag), "bpf_prog_%*phN", BPF_TAG_SIZE, prog->tag);
		claim.cause.name = by_tag;
	}
	claim_code(claim.cause, claim.kind);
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

const struct tap bpf_taps[] = {
#ifdef CONFIG_BPF_JIT
	TAP("bpf_int_jit_compile", on_bpf_compile),
	TAP("bpf_check", on_bpf_verify, .flags = TAP_OPTIONAL),
	TAP("bpf_struct_ops_map_update_elem", on_struct_ops_update, .flags = TAP_OPTIONAL),
	TAP("bpf_struct_ops_test_run", on_struct_ops_test, .flags = TAP_OPTIONAL),
	TAP("bpf_ksym_add", on_bpf_name),
	TAP("security_bpf_prog", on_bpf_descriptor, .flags = TAP_OPTIONAL),
	TAP("bpf_prog_new_fd", on_bpf_descriptor, .without = "security_bpf_prog"),
	TAP("__bpf_arch_text_poke", on_bpf_poke, .flags = TAP_OPTIONAL),
	TAP("bpf_arch_text_poke", on_bpf_poke, .without = "__bpf_arch_text_poke"),
#endif
	{}
};

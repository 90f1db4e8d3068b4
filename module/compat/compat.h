/* SPDX-License-Identifier: GPL-2.0-only */
/* One spelling for all that kernels spell differently. */
#ifndef TEXTPOKE_COMPAT_H
#define TEXTPOKE_COMPAT_H

#include <linux/ftrace.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/version.h>

#include "compat/features.h"

/*
 * On both architectures, what an ftrace callback gets has the arguments where
 * struct pt_regs has them.  The self-test would fail if it did not.
 */
#ifndef HAVE_FTRACE_REGS
#define ftrace_regs pt_regs
#endif

#ifdef CONFIG_DYNAMIC_FTRACE_WITH_ARGS
#define FTRACE_WITH_ARGUMENTS 0
#else
#define FTRACE_WITH_ARGUMENTS FTRACE_OPS_FL_SAVE_REGS
#endif

#ifdef HAVE_FTRACE_RECURSION_SAFE
#define FTRACE_WITHOUT_GUARD FTRACE_OPS_FL_RECURSION_SAFE
#else
#define FTRACE_WITHOUT_GUARD 0
#endif

/*
 * For a tap on a function that came with this release.  An earlier kernel may have
 * it as a backport; a later one without it has renamed it, and we would miss changes.
 */
#define OPTIONAL_BEFORE(major, minor) \
	(LINUX_VERSION_CODE < KERNEL_VERSION(major, minor, 0) ? TAP_OPTIONAL : 0)

/* Which argument of bpf_int_jit_compile() is the program. */
#ifdef HAVE_JIT_TAKES_VERIFIER
#define JIT_PROGRAM_ARGUMENT 1
#else
#define JIT_PROGRAM_ARGUMENT 0
#endif

/* From 6.7 on, func_cnt leaves out a function that the verifier has added. */
#ifdef HAVE_HIDDEN_BPF_FUNCTIONS
#define bpf_function_count(aux) ((aux)->real_func_cnt)
#else
#define bpf_function_count(aux) ((aux)->func_cnt)
#endif

#ifndef HAVE_GET_KRETPROBE
#define get_kretprobe(instance) ((instance)->rp)
#endif

#ifndef HAVE_TIMER_DELETE
#define timer_delete_sync del_timer_sync
#endif

#ifndef HAVE_VM_FLAGS_CLEAR
#define vm_flags_clear(vma, flags) ((vma)->vm_flags &= ~(flags))
#endif

/* Returns the size of a module's text or init text, and leaves its address. */
static inline unsigned long module_text(const struct module *mod, bool init, unsigned long *addr)
{
#ifdef HAVE_MODULE_MEMORY
	const struct module_memory *text = &mod->mem[init ? MOD_INIT_TEXT : MOD_TEXT];
	unsigned long size = READ_ONCE(text->size);
#else
	const struct module_layout *text = init ? &mod->init_layout : &mod->core_layout;
	unsigned long size = READ_ONCE(text->text_size);
#endif

	*addr = (unsigned long)READ_ONCE(text->base);
	return *addr ? PAGE_ALIGN(size) : 0;
}

#endif

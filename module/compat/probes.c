// SPDX-License-Identifier: GPL-2.0-only
/* Each part compiles only if the kernel has the feature.  See Kbuild.include. */
#include <linux/types.h>
#include <linux/version.h>

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "textpoke runs on x86-64 and arm64"
#endif
#if !defined(CONFIG_KRETPROBES) || !defined(CONFIG_JUMP_LABEL) || !defined(CONFIG_DYNAMIC_FTRACE)
#error "textpoke needs a kernel with CONFIG_KPROBES, CONFIG_JUMP_LABEL and CONFIG_DYNAMIC_FTRACE"
#endif

/* These two would compile and pass the self-test, and then miss changes. */
#ifdef CONFIG_LTO_CLANG
#error "textpoke needs CONFIG_LTO_NONE, or the functions that it taps may be inlined"
#endif
#if defined(CONFIG_ARM64) && LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "textpoke needs Linux 6.1 or later on arm64"
#endif

#ifdef PROBE_FTRACE_REGS
#include <linux/ftrace.h>
typeof(ftrace_get_regs(NULL)) probe;
#endif

#ifdef PROBE_FTRACE_RECURSION_SAFE
#include <linux/ftrace.h>
int probe = FTRACE_OPS_FL_RECURSION_SAFE;
#endif

#ifdef PROBE_MODULE_MEMORY
#include <linux/module.h>
int probe = MOD_INIT_TEXT;
#endif

#ifdef PROBE_VM_FLAGS_CLEAR
#include <linux/mm.h>
void *probe = vm_flags_clear;
#endif

#ifdef PROBE_JIT_TAKES_VERIFIER
#include <linux/filter.h>
struct bpf_prog *(*probe)(struct bpf_verifier_env *, struct bpf_prog *) = bpf_int_jit_compile;
#endif

#ifdef PROBE_HIDDEN_BPF_FUNCTIONS
#include <linux/bpf.h>
int probe = offsetof(struct bpf_prog_aux, real_func_cnt);
#endif

#ifdef PROBE_TIMER_DELETE
#include <linux/timer.h>
void *probe = timer_delete_sync;
#endif

#ifdef PROBE_GET_KRETPROBE
#include <linux/kprobes.h>
void *probe = get_kretprobe;
#endif

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>
#include <linux/filter.h>
#include <linux/module.h>
#include <linux/sched/clock.h>
#include <linux/sched/signal.h>
#include <linux/static_call.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "attach.h"
#include "fault.h"
#include "ranges.h"
#include "selftest.h"
#include "witness.h"

#define FILTER_MAX 128 /* bytes of its code that we compare */

/* Anybody can put work ahead of the item that frees our filter, and must not keep us waiting. */
#define FREEING_PATIENCE (5 * HZ)

static DEFINE_STATIC_KEY_FALSE(selftest_key);

static noinline bool branch_is_taken(void)
{
	return static_branch_unlikely(&selftest_key);
}

static const u8 *find_site(void)
{
	struct jump_entry *entry = THIS_MODULE->jump_entries;
	unsigned int i;

	for (i = 0; i < THIS_MODULE->num_jump_entries; i++, entry++)
		if (jump_entry_key(entry) == &selftest_key.key)
			return (const u8 *)jump_entry_code(entry);
	return NULL;
}

static bool flip_is_seen(const u8 *site, bool on)
{
	u8 before[TEXTPOKE_SITE_MAX];

	memcpy(before, site, sizeof(before));
	witness_watch(&selftest_key);
	if (on)
		static_branch_enable(&selftest_key);
	else
		static_branch_disable(&selftest_key);
	arch_barrier();

	/* The old bytes must differ from the new, and nothing past them may. */
	return branch_is_taken() == on && witness.times == 1 &&
	       witness.site.addr == (unsigned long)site && witness.site.len <= sizeof(before) &&
	       !memcmp(witness.site.old_bytes, before, witness.site.len) &&
	       !memcmp(witness.site.new_bytes, site, witness.site.len) &&
	       memcmp(before, site, witness.site.len) &&
	       !memcmp(before + witness.site.len, site + witness.site.len,
		       sizeof(before) - witness.site.len);
}

#ifdef CONFIG_HAVE_STATIC_CALL_INLINE
DEFINE_STATIC_CALL(textpoke_selftest, branch_is_taken);

/* A single site comes another way than a key's, and a compiler may inline that past the tap. */
static bool calls_are_seen(void)
{
	witness_watch(STATIC_CALL_TRAMP(textpoke_selftest));
	static_call_update(textpoke_selftest, (typeof(&branch_is_taken))NULL);
	static_call_update(textpoke_selftest, &branch_is_taken);
	return witness.times == 2;
}
#else
#define calls_are_seen() true
#endif

void selftest_begin(void)
{
	WRITE_ONCE(selftest_running, true);
}

static int prove_sites(void)
{
	const u8 *site = find_site();
	bool on, off;

	if (WARN_ON(!site))
		return -ENOEXEC;
	on = flip_is_seen(site, true);
	off = flip_is_seen(site, false);
	return on && off && calls_are_seen() ? 0 : taps_blame();
}

/* Were we to misread them, a baseline would hold nothing, and so agree with anything. */
static int prove_page_tables(void)
{
	unsigned long end;

	if (!arch_is_executable(ranges_kernel_text, &end) ||
	    !arch_is_executable((unsigned long)prove_sites, &end) || fault_breaks("page-tables"))
		return taps_fail("page tables", "show no kernel code");
	/* All of vmalloc space would pass for code. */
	if (arch_is_executable((unsigned long)&witness, &end))
		return taps_fail("page tables", "let data run: is NX switched off?");
	return 0;
}

#if defined(CONFIG_BPF_JIT) && defined(CONFIG_NET)
/* A work item frees the code, and there is no handle to wait on. */
static int await_freeing(const void *code, const u8 *copy, size_t size)
{
	unsigned long deadline = jiffies + FREEING_PATIENCE;
	u8 now[FILTER_MAX];

	while (!READ_ONCE(witness.freed) && !copy_from_kernel_nofault(now, code, size) &&
	       !memcmp(now, copy, size)) {
		if (fatal_signal_pending(current))
			return -EINTR;
		if (time_after(jiffies, deadline))
			return 0;
		usleep_range(100, 200);
	}
	/* The tap runs before the write, under locks that order the two. */
	smp_rmb();
	return READ_ONCE(witness.freed) ? 0 : taps_fail("BPF JIT", "freed a filter unseen");
}

/* Which functions place and free new code differs between kernels, so we try them out. */
static int prove_new_code(void)
{
	struct sock_filter unique = BPF_STMT(BPF_RET | BPF_K, (u32)local_clock());
	struct bpf_prog *prog;
	u8 copy[FILTER_MAX];
	const void *code;
	size_t size;
	int err;

	witness.added = (struct textpoke_region){};
	WRITE_ONCE(witness.task, current);
	err = bpf_prog_create(&prog, &(struct sock_fprog_kern){ 1, &unique });
	WRITE_ONCE(witness.task, NULL);
	if (err)
		return err;
	code = prog->bpf_func;
	size = prog->jited ? min_t(size_t, prog->jited_len, sizeof(copy)) : 0;
	memcpy(copy, code, size);
	bpf_prog_destroy(prog);
	if (!size)
		return 0;
	if (witness.added.kind != TEXTPOKE_KIND_BPF_JIT ||
	    (unsigned long)code - witness.added.addr >= witness.added.size)
		return taps_fail("BPF JIT", "placed a filter unseen");
	return await_freeing(code, copy, size);
}
#else
#define prove_new_code() 0
#endif

int selftest_run(void)
{
	int err = prove_page_tables() ?: prove_sites() ?: prove_new_code();

	if (!err)
		WRITE_ONCE(selftest_running, false);
	return err;
}

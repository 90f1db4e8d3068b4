// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/static_call.h>

#include "arch.h"
#include "selftest.h"

bool selftest_running;

static DEFINE_STATIC_KEY_FALSE(selftest_key);

static unsigned long watched; /* the cause of the change under way */

/* The hooks write these while that change, or arch_barrier(), waits. */
static struct textpoke_site seen;
static unsigned int times_seen;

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

void selftest_observe(const struct cause *cause, const struct textpoke_site *sites,
		      unsigned int count)
{
	if (cause->addr && cause->addr == READ_ONCE(watched)) {
		seen = sites[0];
		times_seen += count;
	}
}

static void watch(const void *cause)
{
	times_seen = 0;
	WRITE_ONCE(watched, (unsigned long)cause);
}

static bool flip_is_seen(const u8 *site, bool on)
{
	u8 before[TEXTPOKE_SITE_MAX];

	memcpy(before, site, sizeof(before));
	watch(&selftest_key);
	if (on)
		static_branch_enable(&selftest_key);
	else
		static_branch_disable(&selftest_key);
	arch_barrier();

	/* The old bytes must differ from the new, and nothing past them may. */
	return branch_is_taken() == on && times_seen == 1 && seen.addr == (unsigned long)site &&
	       seen.len <= sizeof(before) && !memcmp(seen.old_bytes, before, seen.len) &&
	       !memcmp(seen.new_bytes, site, seen.len) && memcmp(before, site, seen.len) &&
	       !memcmp(before + seen.len, site + seen.len, sizeof(before) - seen.len);
}

#ifdef CONFIG_HAVE_STATIC_CALL_INLINE
DEFINE_STATIC_CALL(textpoke_selftest, branch_is_taken);

/* A single site comes another way than a key's, and a compiler may inline that past the hook. */
static bool calls_are_seen(void)
{
	watch(STATIC_CALL_TRAMP(textpoke_selftest));
	static_call_update(textpoke_selftest, (typeof(&branch_is_taken))NULL);
	static_call_update(textpoke_selftest, &branch_is_taken);
	return times_seen == 2;
}
#else
#define calls_are_seen() true
#endif

void selftest_begin(void)
{
	WRITE_ONCE(selftest_running, true);
}

int selftest_run(void)
{
	const u8 *site = find_site();
	bool on, off;

	if (WARN_ON(!site))
		return -ENOEXEC;
	on = flip_is_seen(site, true);
	off = flip_is_seen(site, false);
	if (!on || !off || !calls_are_seen())
		return hooks_blame();
	WRITE_ONCE(selftest_running, false);
	return 0;
}

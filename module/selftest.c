// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/static_call.h>

#include "arch.h"
#include "attach.h"
#include "selftest.h"
#include "witness.h"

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

int selftest_run(void)
{
	const u8 *site = find_site();
	bool on, off;

	if (WARN_ON(!site))
		return -ENOEXEC;
	on = flip_is_seen(site, true);
	off = flip_is_seen(site, false);
	if (!on || !off || !calls_are_seen()) {
		taps_blame(NULL);
		return -ENOEXEC;
	}
	WRITE_ONCE(selftest_running, false);
	return 0;
}

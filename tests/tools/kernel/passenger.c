// SPDX-License-Identifier: GPL-2.0-only
/* A small module to load and unload, with each kind of site that loading patches. */
#include <linux/jump_label.h>
#include <linux/kmemleak.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/vmalloc.h>

static DEFINE_STATIC_KEY_FALSE(passenger_key);
static int rides;

static bool leak;
module_param(leak, bool, 0);
MODULE_PARM_DESC(leak, "Leave a page behind, for the tests' own check to find");

static noinline void passenger_ride(void)
{
	if (static_branch_unlikely(&passenger_key))
		rides++;
	cond_resched();
}

static void (*ride)(void) = passenger_ride;

static int __init passenger_init(void)
{
	static_branch_enable(&passenger_key);
	READ_ONCE(ride)();
	return rides == 1 ? 0 : -EINVAL;
}

static void __exit passenger_exit(void)
{
	void *luggage = leak ? vmalloc_user(PAGE_SIZE) : NULL;

	kmemleak_not_leak(luggage);
	WRITE_ONCE(ride, NULL);
}

module_init(passenger_init);
module_exit(passenger_exit);
MODULE_DESCRIPTION("Comes and goes, for textpoke's tests");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0-only
/* A livepatch after which /proc/version reads "replaced". */
#include <linux/livepatch.h>
#include <linux/module.h>
#include <linux/seq_file.h>

static int replacer_show(struct seq_file *out, void *unused)
{
	seq_puts(out, "replaced\n");
	return 0;
}

static struct klp_func functions[] = {
	{ .old_name = "version_proc_show", .new_func = replacer_show }, {}
};
static struct klp_object objects[] = { { .funcs = functions }, {} };
static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

static int __init replacer_init(void)
{
	return klp_enable_patch(&patch);
}

static void __exit replacer_exit(void)
{
}

module_init(replacer_init);
module_exit(replacer_exit);
MODULE_DESCRIPTION("A livepatch, for textpoke's tests");
MODULE_INFO(livepatch, "Y");
MODULE_LICENSE("GPL");

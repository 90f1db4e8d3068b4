// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes the kernel patch itself on demand, and looks at the result without
 * textpoke's help.  For test guests only: it writes to any address it is given.
 *
 * Write "COMMAND ARGUMENT" to /proc/testkit; it runs in the writing task.
 * Read that file for lines of "NAME VALUE...".
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched/clock.h>
#include <linux/uaccess.h>

#include "testkit.h"

static const struct {
	const char *name;
	int (*run)(const char *argument);
} commands[] = {
	{ "key1", flip_key1 },	       /* N: flips a key with one site N times */
	{ "key70", flip_key70 },       /* N: the same with 70 sites */
	{ "call", flip_call },	       /* N: retargets a static call N times */
	{ "tracer", flip_tracer },     /* N: registers or unregisters an ftrace callback */
	{ "probe", probe_add },	       /* plain, optimised, entry or return */
	{ "unprobe", probe_remove },   /* likewise */
	{ "snapshot", take_snapshot }, /* LABEL: appends to /tmp/snapshots */
	{ "stray", write_stray },      /* ADDRESS: inverts a byte, behind the kernel's back */
	{ "watch", window_watch },     /* N: watches key1's site, and stalls its Nth write */
	{ "unwatch", window_leave },
	{ "ambush", window_ambush }, /* has the next BPF program copied in an INT3 window */
	{ "page", use_page },	     /* x, nx, poke, poison or free: a page in vmalloc space */
};

static ssize_t testkit_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	char line[64] = "", *argument = line, *name;
	int i;

	if (size >= sizeof(line) || copy_from_user(line, from, size))
		return -EINVAL;
	name = strsep(&argument, " \n");
	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(name, commands[i].name))
			return commands[i].run(argument ? strim(argument) : "") ?: (ssize_t)size;
	return -EINVAL;
}

static int testkit_show(struct seq_file *out, void *unused)
{
	u64 now = local_clock();

	seq_printf(out, "now " TIME_FORMAT "\n", TIME_PARTS(now));
	patching_show(out);
	window_show(out);
	pages_show(out);
	page_show(out);
	return 0;
}

static int testkit_open(struct inode *inode, struct file *file)
{
	return single_open(file, testkit_show, NULL);
}

static const struct proc_ops testkit_ops = {
	.proc_open = testkit_open,
	.proc_read = seq_read,
	.proc_write = testkit_write,
	.proc_lseek = seq_lseek,
	.proc_release = single_release,
};

static int __init testkit_init(void)
{
	return proc_create("testkit", 0600, NULL, &testkit_ops) ? 0 : -ENOMEM;
}

static void __exit testkit_exit(void)
{
	remove_proc_entry("testkit", NULL);
	window_leave("");
	patching_exit();
	use_page("free");
	pages_exit();
}

module_init(testkit_init);
module_exit(testkit_exit);
MODULE_DESCRIPTION("Patches the kernel on demand, for textpoke's tests");
MODULE_LICENSE("GPL");

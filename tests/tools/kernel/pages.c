// SPDX-License-Identifier: GPL-2.0-only
/* Executable memory, as the processor's own page tables describe it. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/io.h>
#include <linux/mm.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/xarray.h>

#include "snapshot.h"
#include "testkit.h"

/* Guests have four levels of tables, and pages of 4 KB. */
#define TOP_SHIFT   39
#define ENTRY_FRAME GENMASK_ULL(47, 12)
#define ENTRY_VALID BIT_ULL(0)

#ifdef CONFIG_X86_64
#define top_table() read_cr3_pa()
/* What lies below is a hypervisor's.  Under Xen, pte_val() turns its frames into the kernel's. */
#define FIRST_ADDRESS	     0xffff880000000000UL
#define read_entry(entry)    pte_val(native_make_pte(READ_ONCE(entry)))
#define is_table(entry)	     (!((entry) & _PAGE_PSE))
#define forbids_all(entry)   ((entry) & _PAGE_NX)
#define is_executable(entry) true
/* Between these lie shadows and aliases, with millions of entries and no code. */
#define may_hold_code(from, to) ((from) < VMALLOC_END || (to) >= __START_KERNEL_map)
#else
#define top_table()		(read_sysreg(ttbr1_el1) & ENTRY_FRAME)
#define FIRST_ADDRESS		0xffff000000000000UL
#define read_entry(entry)	READ_ONCE(entry)
#define is_table(entry)		((entry) & BIT_ULL(1))
#define forbids_all(entry)	false
#define is_executable(entry)	(!((entry) & PTE_PXN))
#define may_hold_code(from, to) ((from) < VMALLOC_END)
#endif

struct known_page {
	phys_addr_t frame;
	u64 hash;
	unsigned int pass; /* the last that found it */
};

static DEFINE_XARRAY(known); /* by address >> PAGE_SHIFT */
static unsigned int pass;
static u64 settled;

/* Each of these returns how many differences it wrote to @file, or an error. */
static int emit(struct file *file, const struct snapshot_entry *entry, const void *page)
{
	if (kernel_write(file, entry, sizeof(*entry), &file->f_pos) != sizeof(*entry) ||
	    (page && kernel_write(file, page, PAGE_SIZE, &file->f_pos) != PAGE_SIZE))
		return -ENOSPC;
	return 1;
}

static int visit(struct file *file, unsigned long addr, phys_addr_t frame)
{
	static u64 words[PAGE_SIZE / sizeof(u64)];
	struct known_page *page = xa_load(&known, addr >> PAGE_SHIFT);
	bool fresh = !page;
	u64 hash = 0;
	int i;

	if (copy_from_kernel_nofault(words, (void *)addr, PAGE_SIZE))
		return 1;
	for (i = 0; i < ARRAY_SIZE(words); i++)
		hash = rol64((hash ^ words[i]) * 0x9e3779b97f4a7c15ULL, 29);
	if (fresh) {
		page = kzalloc(sizeof(*page), GFP_KERNEL);
		if (!page || xa_insert(&known, addr >> PAGE_SHIFT, page, GFP_KERNEL)) {
			kfree(page);
			return -ENOMEM;
		}
	}
	page->pass = pass;
	page->frame = frame;
	if (!fresh && page->hash == hash)
		return 0;
	page->hash = hash;
	return emit(file, &(struct snapshot_entry){ .type = SNAPSHOT_PAGE, .value = addr }, words);
}

static int visit_leaf(struct file *file, unsigned long addr, phys_addr_t frame, unsigned long size)
{
	unsigned long offset;
	int total = 0, n;

	for (offset = 0; offset < size; offset += PAGE_SIZE) {
		n = visit(file, addr + offset, (frame & -size) + offset);
		if (n < 0)
			return n;
		total += n;
	}
	return total;
}

/* Walks a table from the entry for @addr to its end. */
static int walk(struct file *file, phys_addr_t table, unsigned long addr, int shift)
{
	const u64 *entries = phys_to_virt(table);
	unsigned long size = 1UL << shift;
	int total = 0, i;

	cond_resched();
	for (i = (addr >> shift) % 512; i < 512; i++, addr += size) {
		u64 entry = read_entry(entries[i]);
		int n = 0;

		if (!(entry & ENTRY_VALID) || forbids_all(entry) ||
		    !may_hold_code(addr, addr + size - 1))
			continue;
		if (shift > PAGE_SHIFT && is_table(entry))
			n = walk(file, entry & ENTRY_FRAME, addr, shift - 9);
		else if (is_executable(entry))
			n = visit_leaf(file, addr, entry & ENTRY_FRAME, size);
		if (n < 0)
			return n;
		total += n;
	}
	return total;
}

static int scan(struct file *file)
{
	struct snapshot_entry gone = { .type = SNAPSHOT_GONE };
	struct known_page *page;
	unsigned long index;
	int total;

	pass++;
	total = walk(file, top_table(), FIRST_ADDRESS, TOP_SHIFT);
	xa_for_each(&known, index, page) {
		if (total < 0 || page->pass == pass)
			continue;
		kfree(xa_erase(&known, index));
		gone.value = index << PAGE_SHIFT;
		total = emit(file, &gone, NULL) < 0 ? -ENOSPC : total + 1;
	}
	return total;
}

/* Code is freed after a grace period, by work items that have no handle to wait on. */
static void let_work_run(void)
{
	rcu_barrier();
	msleep(20);
	synchronize_rcu();
}

/* Scans until two scans agree, so that a time between them has one true answer. */
static int scan_until_still(struct file *file)
{
	int changes;

	let_work_run();
	changes = scan(file);
	while (changes >= 0) {
		let_work_run();
		settled = local_clock();
		let_work_run();
		changes = scan(file);
		if (!changes)
			break;
	}
	return changes;
}

int take_snapshot(const char *label)
{
	struct file *file = filp_open("/tmp/snapshots", O_WRONLY | O_CREAT | O_APPEND, 0600);
	struct snapshot_entry end = { .type = SNAPSHOT_END };
	int err;

	if (IS_ERR(file))
		return PTR_ERR(file);
	if (!i_size_read(file_inode(file)))
		pages_exit();
	err = scan_until_still(file);
	end.value = settled;
	snprintf(end.label, sizeof(end.label), "%s", label);
	err = err ?: emit(file, &end, NULL);
	filp_close(file, NULL);
	return min(err, 0);
}

/* Knows only the pages of the last snapshot. */
int write_stray(const char *address)
{
	struct known_page *target;
	unsigned long addr;
	struct page *page;
	u8 *alias;

	if (kstrtoul(address, 16, &addr))
		return -EINVAL;
	target = xa_load(&known, addr >> PAGE_SHIFT);
	if (!target)
		return -EFAULT;
	page = pfn_to_page(PHYS_PFN(target->frame));
	alias = vmap(&page, 1, VM_MAP, PAGE_KERNEL);
	if (!alias)
		return -ENOMEM;
	alias[offset_in_page(addr)] ^= 0xff;
	vunmap(alias);
	return 0;
}

/* The last snapshot's time, and its runs of pages. */
void pages_show(struct seq_file *out)
{
	unsigned long index, first = 0;
	struct known_page *page;

	seq_printf(out, "settled " TIME_FORMAT "\n", TIME_PARTS(settled));
	xa_for_each(&known, index, page) {
		first = first ?: index;
		if (xa_load(&known, index + 1))
			continue;
		seq_printf(out, "range %lx %lx\n", first << PAGE_SHIFT,
			   (index + 1 - first) << PAGE_SHIFT);
		first = 0;
	}
}

void pages_exit(void)
{
	struct known_page *page;
	unsigned long index;

	xa_for_each(&known, index, page)
		kfree(page);
	xa_destroy(&known);
}

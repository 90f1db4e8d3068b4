// SPDX-License-Identifier: GPL-2.0-only
#include <linux/sched/clock.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "code.h"
#include "emit.h"
#include "modules.h"
#include "publish.h"

/* Bounds the size of a record, and the time for which the lock is held. */
#define CHUNK SZ_4K

/* Guards these three. */
static DEFINE_RAW_SPINLOCK(lock);

static struct {
	struct textpoke_span span;
	u8 bytes[2 * CHUNK];
} scratch;

static struct {
	unsigned long addr;
	u8 bytes[CHUNK];
} last_page;

static struct {
	struct textpoke_site site; /* its len is 0 if there is none */
	bool reported;
} patch;

static bool fetch(void *to, const void *from, size_t len)
{
	if (!copy_from_kernel_nofault(to, from, len))
		return true;
	emit_lost(TEXTPOKE_LOST_MISSED, 1, local_clock());
	return false;
}

static void emit_scratch(const struct cause *cause, enum textpoke_type type, unsigned long addr,
			 size_t len)
{
	scratch.span = (struct textpoke_span){ .addr = addr, .len = len };
	emit_span(cause, type, &scratch.span);
}

static void report_change(const struct cause *cause, unsigned long addr, const void *old,
			  const void *src, u32 fill, size_t len)
{
	unsigned long flags;
	size_t done, step;
	bool ok = true;

	for (done = 0; ok && done < len; done += step) {
		step = min_t(size_t, len - done, CHUNK);
		raw_spin_lock_irqsave(&lock, flags);
		if (!src)
			memset32((u32 *)(scratch.bytes + step), fill, DIV_ROUND_UP(step, 4));
		ok = fetch(scratch.bytes, old + done, step) &&
		     (!src || fetch(scratch.bytes + step, src + done, step));
		if (ok)
			emit_scratch(cause, TEXTPOKE_WRITE, addr + done, step);
		raw_spin_unlock_irqrestore(&lock, flags);
	}
}

void code_report_write(const struct cause *cause, unsigned long addr, const void *src, u32 fill,
		       size_t len)
{
	report_change(cause, addr, (void *)addr, src, fill, len);
}

void code_report_written(const struct cause *cause, unsigned long addr, const void *old, size_t len)
{
	report_change(cause, addr, old, (void *)addr, 0, len);
}

static void flush_fill(const struct cause *cause, struct textpoke_span *fill)
{
	if (fill->len)
		emit_span(cause, TEXTPOKE_FILL, fill);
	fill->len = 0;
}

/* Reports the chunk in the scratch buffer, or adds it to @fill if it is all one byte. */
static void report_chunk(const struct cause *cause, unsigned long addr, size_t len,
			 struct textpoke_span *fill)
{
	bool uniform = !memchr_inv(scratch.bytes, scratch.bytes[0], len);

	if (!uniform || fill->fill != scratch.bytes[0] || fill->len >= SZ_32K)
		flush_fill(cause, fill);
	if (!uniform)
		emit_scratch(cause, TEXTPOKE_IMAGE, addr, len);
	else if (fill->len)
		fill->len += len;
	else
		*fill = (struct textpoke_span){ addr, len, scratch.bytes[0] };
}

/* Makes the chunk in the scratch buffer agree with what the stream says of the patch so far. */
static void cover_patch(unsigned long addr, size_t len)
{
	const u8 *bytes = patch.reported ? patch.site.new_bytes : patch.site.old_bytes;
	unsigned int i;

	for (i = 0; i < patch.site.len; i++)
		if (patch.site.addr + i - addr < len)
			scratch.bytes[patch.site.addr + i - addr] = bytes[i];
}

void code_patch_begin(const struct textpoke_site *site)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	patch.site = *site;
	patch.reported = false;
	raw_spin_unlock_irqrestore(&lock, flags);
}

void code_report_patch(const struct cause *cause)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	publish_sites(cause, &patch.site, 1, smp_processor_id());
	patch.reported = true;
	raw_spin_unlock_irqrestore(&lock, flags);
}

void code_patch_end(void)
{
	code_patch_begin(&(struct textpoke_site){});
}

void code_report_fresh(const struct cause *cause, unsigned long addr, const void *src, size_t size)
{
	struct textpoke_span fill = {};
	unsigned long flags;
	size_t done, step;
	bool ok = true;

	for (done = 0; ok && done < size; done += step) {
		step = min_t(size_t, size - done, CHUNK);
		raw_spin_lock_irqsave(&lock, flags);
		last_page.addr = 0;
		ok = fetch(scratch.bytes, src + done, step);
		cover_patch(addr + done, step);
		if (ok)
			report_chunk(cause, addr + done, step, &fill);
		if (ok && size == CHUNK && size == PAGE_SIZE) {
			last_page.addr = addr;
			memcpy(last_page.bytes, scratch.bytes, CHUNK);
		}
		raw_spin_unlock_irqrestore(&lock, flags);
	}
	flush_fill(cause, &fill);
}

static void report_difference(const struct cause *cause)
{
	const u8 *now = scratch.bytes + CHUNK;
	size_t first = 0, end = CHUNK, len;

	while (first < end && now[first] == last_page.bytes[first])
		first++;
	while (first < end && now[end - 1] == last_page.bytes[end - 1])
		end--;
	len = end - first;
	if (!len)
		return;
	memcpy(scratch.bytes, last_page.bytes + first, len);
	memcpy(last_page.bytes + first, now + first, len);
	memcpy(scratch.bytes + len, last_page.bytes + first, len);
	emit_scratch(cause, TEXTPOKE_WRITE, last_page.addr + first, len);
}

bool code_report_again(const struct cause *cause, unsigned long addr)
{
	unsigned long flags;
	bool same;

	raw_spin_lock_irqsave(&lock, flags);
	same = last_page.addr == addr;
	if (same && fetch(scratch.bytes + CHUNK, (void *)addr, CHUNK))
		report_difference(cause);
	raw_spin_unlock_irqrestore(&lock, flags);
	return same;
}

void code_report_symbols(const struct cause *cause, const struct module *mod)
{
	unsigned int index = 0;
	unsigned long flags;
	size_t size;

	do {
		raw_spin_lock_irqsave(&lock, flags);
		size = modules_pack_symbols(mod, &index, scratch.bytes, CHUNK);
		if (size)
			emit_symbols(cause, scratch.bytes, size);
		raw_spin_unlock_irqrestore(&lock, flags);
	} while (size);
}

void code_forget(unsigned long addr, unsigned long size)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&lock, flags);
	if (last_page.addr - addr < size)
		last_page.addr = 0;
	raw_spin_unlock_irqrestore(&lock, flags);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <unistd.h>

#include "target/kcore.h"

#define KCORE_PATH "/proc/kcore"
#define CHUNK	   (64 << 10) /* stays in the cache between the two copies */

struct kcore {
	int fd;
	VECTOR(GElf_Phdr) segments;
	u8 chunk[CHUNK];
};

static int read_segments(struct kcore *kcore)
{
	size_t count = 0;
	GElf_Phdr header;
	int err = 0;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_begin(kcore->fd, ELF_C_READ, NULL);
	if (!elf || elf_getphdrnum(elf, &count))
		err = fail(EIO, "cannot read %s: %s", KCORE_PATH, elf_errmsg(-1));
	for (size_t i = 0; !err && i < count; i++)
		if (gelf_getphdr(elf, (int)i, &header) && header.p_type == PT_LOAD)
			err = vector_push(&kcore->segments, header);
	elf_end(elf);
	return err;
}

int kcore_open(struct kcore **result)
{
	struct kcore *kcore = calloc(1, sizeof(*kcore));
	int err;

	if (!kcore)
		return fail_memory();
	kcore->fd = open(KCORE_PATH, O_RDONLY | O_CLOEXEC);
	if (kcore->fd < 0)
		err = fail(errno, "cannot open %s: %m; 'textpoke status' says why and what to do",
			   KCORE_PATH);
	else
		err = read_segments(kcore);
	if (err)
		kcore_close(kcore);
	else
		*result = kcore;
	return err;
}

void kcore_close(struct kcore *kcore)
{
	if (!kcore)
		return;
	if (kcore->fd >= 0)
		close(kcore->fd);
	free(kcore->segments.items);
	free(kcore);
}

int kcore_read(struct kcore *kcore, u64 addr, void *bytes, size_t len)
{
	vector_for_each(segment, &kcore->segments) {
		u64 offset = addr - segment->p_vaddr;
		ssize_t got;

		if (offset >= segment->p_filesz)
			continue;
		got = pread(kcore->fd, bytes, len, (off_t)(segment->p_offset + offset));
		if (got != (ssize_t)len)
			return fail_because(got < 0 ? -errno : -EIO,
					    "cannot read the kernel's code from %s", KCORE_PATH);
		return 0;
	}
	return fail(ENXIO, "%s lacks some of the kernel's code", KCORE_PATH);
}

int kcore_copy(struct kcore *kcore, const struct ranges *ranges, struct memory *memory)
{
	int err = 0;

	for (size_t i = 0; i < ranges->count; i++) {
		const struct textpoke_region *run = &ranges->items[i].region;

		if (!is_run_of_pages(&ranges->items[i]))
			continue;
		for (u64 done = 0; !err && done < run->size; done += CHUNK) {
			size_t len = MIN(run->size - done, CHUNK);

			err = kcore_read(kcore, run->addr + done, kcore->chunk, len) ?:
				      memory_write(memory, run->addr + done, kcore->chunk, len);
		}
	}
	return err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "target/kcore.h"

#define KCORE_PATH "/proc/kcore"

struct kcore {
	int fd;
	VECTOR(GElf_Phdr) segments;
};

static int read_segments(struct kcore *kcore)
{
	size_t count = 0;
	GElf_Phdr header;
	struct stat st;
	int err = 0;
	Elf *elf;

	/* Containers and systemd's sandbox mount /dev/null or an empty file over it. */
	if (!fstat(kcore->fd, &st) && (!S_ISREG(st.st_mode) || !st.st_size))
		return fail(EACCES,
			    "%s, from which the kernel's code is read, is masked here; "
			    "run this where all of /proc is mounted",
			    KCORE_PATH);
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

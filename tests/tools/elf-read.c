// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: elf-read FILE <RANGES
 *
 * Copies to stdout what an ELF file, such as /proc/kcore, holds at each
 * "ADDRESS SIZE", both in hex.
 */
#include <elf.h>

#include "tool.h"

static void read_at(int fd, void *to, size_t size, off_t offset)
{
	if ((size_t)must(pread(fd, to, size, offset)) != size)
		errx(2, "the file is too short");
}

/* Copies from the start of a range, and returns how much. */
static size_t copy_some(int fd, const Elf64_Phdr *segments, int count, __u64 addr, __u64 size)
{
	static char buffer[1 << 18];

	for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
		__u64 offset = addr - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || offset >= segment->p_filesz)
			continue;
		if (size > segment->p_filesz - offset)
			size = segment->p_filesz - offset;
		if (size > sizeof(buffer))
			size = sizeof(buffer);
		read_at(fd, buffer, size, segment->p_offset + offset);
		return must(write(STDOUT_FILENO, buffer, size));
	}
	errx(1, "the file has nothing at %#llx", addr);
}

int main(int argc, char **argv)
{
	Elf64_Phdr *segments;
	Elf64_Ehdr header;
	char line[80];
	int fd;

	if (argc != 2)
		errx(2, "usage: elf-read FILE <RANGES");
	fd = must(open(argv[1], O_RDONLY));
	read_at(fd, &header, sizeof(header), 0);
	segments = must_have(calloc(header.e_phnum, sizeof(*segments)));
	read_at(fd, segments, header.e_phnum * sizeof(*segments), header.e_phoff);

	while (fgets(line, sizeof(line), stdin)) {
		char *rest;
		__u64 addr = strtoull(line, &rest, 16), end = addr + strtoull(rest, NULL, 16);

		while (addr < end)
			addr += copy_some(fd, segments, header.e_phnum, addr, end - addr);
	}
	free(segments);
	return 0;
}

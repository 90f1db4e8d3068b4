// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "model/arch.h"
#include "target/identity.h"
#include "target/kallsyms.h"

static ssize_t read_file(const char *path, void *bytes, size_t room)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t len = fd < 0 ? -1 : read(fd, bytes, room);

	if (len < 0)
		len = fail_errno("cannot read %s", path);
	if (fd >= 0)
		close(fd);
	return len;
}

int read_boot_id(char *hex, size_t room)
{
	char text[64];
	ssize_t len = read_file("/proc/sys/kernel/random/boot_id", text, sizeof(text));
	size_t count = 0;

	for (ssize_t i = 0; i < len && count + 1 < room; i++)
		if (text[i] != '-')
			hex[count++] = text[i];
	return len < 0 ? (int)len : 0;
}

/* A kernel need not have one. */
static void read_build_id(char *hex, size_t room)
{
	u8 notes[4096];
	ssize_t len = read_file("/sys/kernel/notes", notes, sizeof(notes));
	Elf64_Nhdr note;

	for (size_t at = 0, name, desc; len > 0 && at + sizeof(note) <= (size_t)len;
	     at = desc + roundup((size_t)note.n_descsz, 4)) {
		memcpy(&note, notes + at, sizeof(note));
		name = at + sizeof(note);
		desc = name + roundup((size_t)note.n_namesz, 4);
		if (desc + note.n_descsz > (size_t)len || note.n_type != NT_GNU_BUILD_ID ||
		    note.n_namesz != sizeof("GNU") || memcmp(notes + name, "GNU", 4) != 0)
			continue;
		hex_format(hex, room, notes + desc, note.n_descsz);
		return;
	}
}

int identity_of_kernel(struct identity *identity)
{
	const struct arch *arch;
	struct utsname names;

	if (uname(&names))
		return fail_errno("cannot get the kernel's name");
	arch = arch_named(names.machine);
	if (!arch)
		return fail(ENOTSUP, "textpoke does not know the architecture %s", names.machine);
	*identity = (struct identity){ .machine = arch->machine, .page_size = getpagesize() };
	memcpy(identity->release, names.release, sizeof(identity->release));
	memcpy(identity->version, names.version, sizeof(identity->version));
	memcpy(identity->hostname, names.nodename, sizeof(identity->hostname));
	read_build_id(identity->build_id, sizeof(identity->build_id));
	return read_boot_id(identity->boot_id, sizeof(identity->boot_id)) ?:
		       kallsyms_stext(&identity->stext);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <unistd.h>

#include "cmd/query.h"
#include "export/cache.h"

/* libelf seeks, and a mistyped name must not move a directory out of the way. */
static int create(const char *path)
{
	int err = require_file(path, "the image") ?: keep_old(path);
	int fd;

	if (err)
		return err;
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return fd < 0 ? fail_errno("cannot create %s", path) : fd;
}

/* Given any file with the kernel's build id, "perf annotate" reads ".text" from its cache. */
static bool is_cached(const struct identity *identity)
{
	char cache[PATH_MAX], path[PATH_MAX];

	if (!cache_find(cache) || !cache_has(cache, identity->build_id, path))
		return false;
	note("perf's cache has another file for this kernel, which 'perf annotate' would prefer; "
	     "so the kernel's code is in the section .text.kernel");
	note("perf 6.1 cannot annotate that; with it, use 'textpoke merge --at' instead");
	return true;
}

static int write_image(struct query *query, const char *path)
{
	const struct identity *identity;
	char target[PATH_MAX];
	u64 time;
	int fd, err;

	err = query_at(query, &time) ?: replay_advance(query->replay, time);
	if (!err)
		err = follow_link(&path, target);
	if (err)
		return err;
	identity = replay_identity(query->replay);
	note_if_thinned(replay_state(query->replay));
	fd = create(path);
	if (fd < 0)
		return fd;
	err = image_write(replay_state(query->replay), identity,
			  &(struct image_options){ .is_apart = is_cached(identity) }, fd);
	if (close(fd) && !err)
		err = fail_plain();
	if (!err)
		return 0;
	unlink(path);
	return fail_because(err, "cannot write %s", path);
}

static int run_image(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		AT_OPTION,
		BOOT_OPTION,
		OPTIONS_END,
	};
	struct query query = {};
	const char *output = NULL;
	int option, err;

	while ((option = next_option(argc, argv, BOOT_LETTERS "o:", options)) != -1)
		if (!query_option(&query, option))
			output = optarg;
	if (!output)
		return usage_error("name the file to write, with -o");
	err = query_open(&query, argc - optind, argv + optind, STATE_MEMORY | STATE_SYMBOLS);
	if (!err)
		err = write_image(&query, output);
	return query_close(&query, err);
}

/* clang-format off */
const struct command image_command = {
	.name = "image",
	.summary = "write the kernel's code at a time as an ELF file",
	.help = "usage: textpoke image [OPTION...] [JOURNAL] -o FILE\n\n"
		"Writes all the kernel's code, with modules, BPF programs and trampolines, at the\n"
		"addresses where it ran.  The file has symbols and the kernel's build id, for\n"
		"objdump, gdb and perf.  It holds no data and no debugging information.\n\n"
		"  -o, --output FILE     where to write; one that exists is kept as FILE.old\n"
		AT_HELP BOOT_HELP "\n" JOURNAL_HELP TIME_HELP "\n"
		"Examples:\n"
		"  textpoke image --at 14:02 -o kernel.elf\n"
		"  objdump --disassemble=vfs_read kernel.elf\n"
		"  perf report --vmlinux kernel.elf\n"
		"  textpoke image --boot -1 -o crashed.elf\n",
	.run = run_image,
};
/* clang-format on */

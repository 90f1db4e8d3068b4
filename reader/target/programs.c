// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target/programs.h"

#define MAX_FUNCTIONS 256 /* the verifier's limit */

struct program {
	struct bpf_prog_info info;
	__u64 addrs[MAX_FUNCTIONS];
	__u32 sizes[MAX_FUNCTIONS];
	u8 tags[MAX_FUNCTIONS][BPF_TAG_SIZE];
	struct bpf_func_info types[MAX_FUNCTIONS];
};

static bool describe(int fd, struct program *program)
{
	__u32 size = sizeof(program->info);

	program->info = (struct bpf_prog_info){
		.jited_ksyms = (uintptr_t)program->addrs,
		.nr_jited_ksyms = MAX_FUNCTIONS,
		.jited_func_lens = (uintptr_t)program->sizes,
		.nr_jited_func_lens = MAX_FUNCTIONS,
		.prog_tags = (uintptr_t)program->tags,
		.nr_prog_tags = MAX_FUNCTIONS,
		.func_info = (uintptr_t)program->types,
		.func_info_rec_size = sizeof(program->types[0]),
		.nr_func_info = MAX_FUNCTIONS,
	};
	return !bpf_obj_get_info_by_fd(fd, &program->info, &size) && program->info.jited_ksyms &&
	       program->info.jited_prog_len;
}

/* By way of the raw data, since the call that does all this differs between releases. */
static struct btf *load_types(u32 id)
{
	struct bpf_btf_info info = {};
	int fd = id ? bpf_btf_get_fd_by_id(id) : -1;
	__u32 size = sizeof(info);
	struct btf *btf = NULL;
	void *data = NULL;

	if (fd < 0)
		return NULL;
	if (!bpf_obj_get_info_by_fd(fd, &info, &size))
		data = malloc(info.btf_size);
	info = (struct bpf_btf_info){ .btf = (uintptr_t)data, .btf_size = info.btf_size };
	if (data && !bpf_obj_get_info_by_fd(fd, &info, &size))
		btf = btf__new(data, info.btf_size);
	free(data);
	close(fd);
	return libbpf_get_error(btf) ? NULL : btf;
}

static const char *function_name(const struct program *program, const struct btf *btf, u32 index)
{
	const struct btf_type *type = NULL;

	if (btf && index < program->info.nr_func_info)
		type = btf__type_by_id(btf, program->types[index].type_id);
	return (type ? btf__name_by_offset(btf, type->name_off) : NULL) ?: program->info.name;
}

static int send_functions(const struct program *program, region_sink *sink, void *context)
{
	struct btf *btf = load_types(program->info.btf_id);
	int err = 0;

	for (u32 i = 0; !err && i < MIN(program->info.nr_jited_ksyms, MAX_FUNCTIONS); i++) {
		const char *function = function_name(program, btf, i);
		char name[256];
		struct region region = { program->addrs[i], program->sizes[i], REGION_BPF_PROG,
					 program->info.id, name };
		u64 tag;

		memcpy(&tag, program->tags[i], sizeof(tag));
		snprintf(name, sizeof(name), "bpf_prog_%016" PRIx64 "%s%s", be64toh(tag),
			 *function ? "_" : "", function);
		if (region.addr && region.size)
			err = sink(&region, context);
	}
	btf__free(btf);
	return err;
}

int programs_list(region_sink *sink, void *context)
{
	struct program program;
	__u32 id = 0;
	int err = 0;

	/* A program may go at any moment; the stream then says so. */
	while (!err && !bpf_prog_get_next_id(id, &id)) {
		int fd = bpf_prog_get_fd_by_id(id);

		if (fd < 0)
			continue;
		if (describe(fd, &program))
			err = send_functions(&program, sink, context);
		close(fd);
	}
	return err;
}

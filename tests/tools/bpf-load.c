// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: bpf-load KIND NAME [COMMAND...]
 *
 * Loads a program and puts it to use, prints its id where it has one, runs the
 * command, and exits, which frees the program.  The kinds are at the end.
 */
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <net/if.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "tool.h"

#define POINTER(p)	 ((__u64)(unsigned long)(p))
#define MOVE(reg, value) { .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = (reg), .imm = (value) }
#define CALL(offset)	 { .code = BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL, .imm = (offset) }
#define EXIT		 { .code = BPF_JMP | BPF_EXIT }

#define TRACED "vfs_mknod"

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	int result = syscall(SYS_bpf, command, attr, sizeof(*attr));

	if (result < 0)
		err(2, "bpf command %d", command);
	return result;
}

/* Describes one function, "int NAME(void)": the only place for a name of over 15 bytes. */
static int load_btf(const char *name)
{
	struct blob {
		struct btf_header header;
		struct btf_type integer;
		__u32 integer_bits;
		struct btf_type prototype, function;
		char strings[128];
	} blob = {
		.header = { .magic = BTF_MAGIC,
			    .version = BTF_VERSION,
			    .hdr_len = sizeof(blob.header) },
		.integer = { .name_off = 1, .info = BTF_KIND_INT << 24, .size = 4 },
		.integer_bits = 32,
		.prototype = { .info = BTF_KIND_FUNC_PROTO << 24, .type = 1 },
		.function = { .name_off = 5, .info = BTF_KIND_FUNC << 24, .type = 2 },
		.strings = "\0int",
	};
	union bpf_attr attr;

	snprintf(blob.strings + 5, sizeof(blob.strings) - 5, "%s", name);
	blob.header.type_len = offsetof(struct blob, strings) - sizeof(blob.header);
	blob.header.str_off = blob.header.type_len;
	blob.header.str_len = sizeof(blob.strings);
	memset(&attr, 0, sizeof(attr));
	attr.btf = POINTER(&blob);
	attr.btf_size = sizeof(blob);
	return bpf(BPF_BTF_LOAD, &attr);
}

static void print_id(int program)
{
	struct bpf_prog_info info = {};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.info.bpf_fd = program;
	attr.info.info = POINTER(&info);
	attr.info.info_len = sizeof(info);
	bpf(BPF_OBJ_GET_INFO_BY_FD, &attr);
	printf("%u\n", info.id);
}

static int load(const char *name, enum bpf_prog_type type, enum bpf_attach_type attach,
		const struct bpf_insn *code, size_t count)
{
	struct bpf_func_info function = { .type_id = 3 };
	union bpf_attr attr;
	int program;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = type;
	attr.expected_attach_type = attach;
	attr.insns = POINTER(code);
	attr.insn_cnt = count;
	attr.license = POINTER("GPL");
	memcpy(attr.prog_name, name, strnlen(name, sizeof(attr.prog_name) - 1));
	if (strlen(name) >= sizeof(attr.prog_name)) {
		attr.prog_btf_fd = load_btf(name);
		attr.func_info = POINTER(&function);
		attr.func_info_rec_size = sizeof(function);
		attr.func_info_cnt = 1;
	}
	if (type == BPF_PROG_TYPE_TRACING)
		attr.attach_btf_id = must(libbpf_find_vmlinux_btf_id(TRACED, attach));
	program = bpf(BPF_PROG_LOAD, &attr);
	print_id(program);
	return program;
}

static int load_constant(const char *name, enum bpf_prog_type type, enum bpf_attach_type attach,
			 int result)
{
	/* The first move makes each process's code its own. */
	const struct bpf_insn code[] = { MOVE(BPF_REG_2, getpid()), MOVE(BPF_REG_0, result), EXIT };

	return load(name, type, attach, code, COUNT(code));
}

static void use_plain(const char *name)
{
	load_constant(name, BPF_PROG_TYPE_SOCKET_FILTER, 0, 0);
}

/* Each is gone before a reader could ask the kernel about it. */
static void use_brief(const char *name)
{
	for (int i = 0; i < 20; i++) {
		char numbered[64];

		snprintf(numbered, sizeof(numbered), "%s%d", name, i);
		close(load_constant(numbered, BPF_PROG_TYPE_SOCKET_FILTER, 0, i));
	}
}

/* Three functions, each of which calls the next. */
static void use_calls(const char *name)
{
	const struct bpf_insn code[] = { CALL(1), EXIT, CALL(1), EXIT, MOVE(BPF_REG_0, 0), EXIT };

	load(name, BPF_PROG_TYPE_SOCKET_FILTER, 0, code, COUNT(code));
}

static void use_socket(const char *name __attribute__((unused)))
{
	struct sock_filter code[] = { BPF_STMT(BPF_RET | BPF_K, 0x1234) };
	struct sock_fprog filter = { COUNT(code), code };
	int fd = must(socket(AF_UNIX, SOCK_DGRAM, 0));

	must(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)));
}

static void use_seccomp(const char *name __attribute__((unused)))
{
	struct sock_filter code[] = { BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW) };
	struct sock_fprog filter = { COUNT(code), code };

	must(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void trace(const char *name, enum bpf_attach_type attach)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.raw_tracepoint.prog_fd = load_constant(name, BPF_PROG_TYPE_TRACING, attach, 0);
	bpf(BPF_RAW_TRACEPOINT_OPEN, &attr);
}

static void use_fentry(const char *name)
{
	trace(name, BPF_TRACE_FENTRY);
}

static void use_fexit(const char *name)
{
	trace(name, BPF_TRACE_FEXIT);
}

/* With a constant index, the JIT makes a direct jump, which each update of the map patches. */
static void load_caller(const char *name, int map)
{
	const struct bpf_insn code[] = {
		{ .code = BPF_LD | BPF_DW, /* an immediate of 64 bits */
		  .dst_reg = BPF_REG_2,
		  .src_reg = BPF_PSEUDO_MAP_FD,
		  .imm = map },
		{},
		MOVE(BPF_REG_3, 0),
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call },
		MOVE(BPF_REG_0, 0),
		EXIT,
	};

	load(name, BPF_PROG_TYPE_SOCKET_FILTER, 0, code, COUNT(code));
}

static int create_program_array(void)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_PROG_ARRAY;
	attr.key_size = attr.value_size = sizeof(int);
	attr.max_entries = 1;
	return bpf(BPF_MAP_CREATE, &attr);
}

static long set_first_element(int map, const void *value)
{
	union bpf_attr attr;
	int index = 0;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = map;
	attr.key = POINTER(&index);
	attr.value = POINTER(value);
	return syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &attr, sizeof(attr));
}

static void use_tail_call(const char *name)
{
	int map = create_program_array();

	load_caller(name, map);
	for (int i = 0; i < 2; i++) {
		int callee = load_constant("callee", BPF_PROG_TYPE_SOCKET_FILTER, 0, i);

		must(set_first_element(map, &callee));
	}
}

static void move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set));
}

static bool testkit_says(const char *line)
{
	int fd = must(open("/proc/testkit", O_RDONLY));
	char text[8192] = "";

	must(read(fd, text, sizeof(text) - 1));
	close(fd);
	return strstr(text, line);
}

/* A child patches the tail call while testkit's ambush holds up the loading of the caller. */
static void use_ambush(const char *name)
{
	int callee = load_constant("callee", BPF_PROG_TYPE_SOCKET_FILTER, 0, 0);
	int map = create_program_array(), status;

	write_file("/proc/testkit", "ambush");
	move_to_cpu(1);
	if (!must(fork())) {
		for (int tries = 0; tries < 10000 && !testkit_says("waiting 1"); tries++)
			usleep(1000);
		must(set_first_element(map, &callee));
		_exit(0);
	}
	move_to_cpu(0);
	load_caller(name, map);
	must(wait(&status));
	if (status || !testkit_says("sprung 1"))
		errx(2, "the ambush failed");
}

/* Returns the index of a member of a structure, and adds its place to @offset. */
static int find_member(const struct btf *btf, int type, const char *name, size_t *offset)
{
	const struct btf_type *structure = btf__type_by_id(btf, type);

	for (int i = 0; i < btf_vlen(structure); i++) {
		if (!strcmp(btf__name_by_offset(btf, btf_members(structure)[i].name_off), name)) {
			*offset += btf_member_bit_offset(structure, i) / 8;
			return i;
		}
	}
	errx(2, "no member %s", name);
}

static int load_operation(int type, int member)
{
	const struct bpf_insn code[] = { MOVE(BPF_REG_0, 2), EXIT };
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_STRUCT_OPS;
	attr.attach_btf_id = type;
	attr.expected_attach_type = member;
	attr.insns = POINTER(code);
	attr.insn_cnt = COUNT(code);
	attr.license = POINTER("GPL");
	return bpf(BPF_PROG_LOAD, &attr);
}

static int congestion_control;

static void remove_congestion_control(void)
{
	union bpf_attr attr;
	int index = 0;

	memset(&attr, 0, sizeof(attr));
	attr.map_fd = congestion_control;
	attr.key = POINTER(&index);
	bpf(BPF_MAP_DELETE_ELEM, &attr);
}

static void add_congestion_control(const char *name, bool whole)
{
	static const char *const needed[] = { "ssthresh", "undo_cwnd", "cong_avoid" };
	const struct btf *btf = must_have(btf__parse_raw("/sys/kernel/btf/vmlinux"));
	int wrapper = must(btf__find_by_name(btf, "bpf_struct_ops_tcp_congestion_ops"));
	int type = must(btf__find_by_name(btf, "tcp_congestion_ops"));
	size_t start = 0, at;
	union bpf_attr attr;
	char *value;

	memset(&attr, 0, sizeof(attr));
	attr.map_type = BPF_MAP_TYPE_STRUCT_OPS;
	attr.key_size = sizeof(int);
	attr.value_size = btf__type_by_id(btf, wrapper)->size;
	attr.max_entries = 1;
	attr.btf_fd = load_btf("unused");
	attr.btf_vmlinux_value_type_id = wrapper;
	snprintf(attr.map_name, sizeof(attr.map_name), "%s", name);
	congestion_control = bpf(BPF_MAP_CREATE, &attr);

	value = must_have(calloc(1, attr.value_size));
	find_member(btf, wrapper, "data", &start);
	for (size_t i = 0; i < COUNT(needed) - !whole; i++) {
		__u64 program;

		at = start;
		program = load_operation(type, find_member(btf, type, needed[i], &at));
		memcpy(value + at, &program, sizeof(program));
	}
	at = start;
	find_member(btf, type, "name", &at);
	memcpy(value + at, attr.map_name, sizeof(attr.map_name));
	must(set_first_element(congestion_control, value));
	free(value);
	atexit(remove_congestion_control);
}

static void use_struct_ops(const char *name)
{
	add_congestion_control(name, true);
}

static void use_incomplete_struct_ops(const char *name)
{
	add_congestion_control(name, false);
}

/* The second program makes the kernel rewrite its dispatcher while that is in use. */
static void use_xdp(const char *name)
{
	union bpf_attr attr;
	int link;

	memset(&attr, 0, sizeof(attr));
	attr.link_create.prog_fd = load_constant(name, BPF_PROG_TYPE_XDP, BPF_XDP, XDP_PASS);
	attr.link_create.target_ifindex = if_nametoindex("lo");
	attr.link_create.attach_type = BPF_XDP;
	link = bpf(BPF_LINK_CREATE, &attr);

	memset(&attr, 0, sizeof(attr));
	attr.link_update.link_fd = link;
	attr.link_update.new_prog_fd = load_constant(name, BPF_PROG_TYPE_XDP, BPF_XDP, XDP_PASS);
	bpf(BPF_LINK_UPDATE, &attr);
}

static const struct {
	const char *name;
	void (*use)(const char *name);
} kinds[] = {
	{ "plain", use_plain },		  { "brief", use_brief },
	{ "socket", use_socket },	  { "seccomp", use_seccomp },
	{ "fentry", use_fentry },	  { "fexit", use_fexit },
	{ "tail-call", use_tail_call },	  { "xdp", use_xdp },
	{ "calls", use_calls },		  { "ambush", use_ambush },
	{ "struct-ops", use_struct_ops }, { "incomplete", use_incomplete_struct_ops },
};

int main(int argc, char **argv)
{
	/* 5.10 counts programs as locked memory, until it gets round to freeing them. */
	must(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }));
	for (size_t i = 0; argc > 2 && i < COUNT(kinds); i++) {
		if (!strcmp(argv[1], kinds[i].name)) {
			kinds[i].use(argv[2]);
			run_command(argv + 3);
			return 0;
		}
	}
	errx(2, "usage: bpf-load KIND NAME [COMMAND...]");
}

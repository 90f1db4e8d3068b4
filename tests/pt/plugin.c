// SPDX-License-Identifier: GPL-2.0-only
/*
 * A QEMU plugin that logs the branches which the guest's kernel takes.
 *
 *	-accel tcg,thread=single -plugin plugin.so,log=FILE
 *
 * It judges each instruction by the bytes that QEMU translates, and so knows
 * nothing of how they came to be there.
 */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

#include "trace.h"

/* Debian ships no header for the plugin interface. */
typedef uint64_t plugin_id;
struct block;
struct insn;

void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id id, void (*call)(plugin_id, struct block *));
void qemu_plugin_register_vcpu_insn_exec_cb(struct insn *insn, void (*call)(unsigned int, void *),
					    int flags, void *data);
void qemu_plugin_reset(plugin_id id, void (*call)(plugin_id));
size_t qemu_plugin_tb_n_insns(const struct block *block);
struct insn *qemu_plugin_tb_get_insn(const struct block *block, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct insn *insn);
size_t qemu_plugin_insn_size(const struct insn *insn);

/* In version 1 it takes just @insn, and returns the bytes. */
const void *qemu_plugin_insn_data(const struct insn *insn, void *bytes, size_t size);

int qemu_plugin_install(plugin_id id, const void *info, int argc, char **argv);
int qemu_plugin_version;

/* No one version suits both QEMU 7.2 and QEMU 10. */
__attribute__((constructor)) static void choose_version(void)
{
	qemu_plugin_version = dlsym(RTLD_DEFAULT, "qemu_plugin_read_memory_vaddr") ? 4 : 1;
}

enum flow {
	FLOW_ON,
	FLOW_CONDITIONAL,
	FLOW_DIRECT,
	FLOW_INDIRECT
};

struct instruction {
	uint64_t addr, next, target;
	enum flow flow;
};

static plugin_id self;
static FILE *log_file;
static bool tracing;
static const struct instruction *last[CPUS]; /* NULL outside the kernel */

/*
 * With one thread for all processors, QEMU 10 tells a callback which of them
 * translated the code, and not which runs it.  But translated code keeps the
 * processor's state in RBP, and our first callback is of code that is new.
 */
#define running_cpu(told) cpu_of(*(void **)__builtin_frame_address(0), told)

static unsigned int cpu_of(const void *state, unsigned int told)
{
	static const void *first_state;
	static unsigned int first;

	static_assert(CPUS == 2, "one is the first, and the other is not");
	if (!first_state) {
		first_state = state;
		first = told;
	}
	return state == first_state ? first : !first;
}

static void log_step(unsigned int cpu, enum step_kind kind, uint64_t from, uint64_t to)
{
	struct step step = { __rdtsc(), from, to, cpu, kind };

	fwrite_unlocked(&step, sizeof(step), 1, log_file);
}

/*
 * Only the next instruction shows what became of the last.  If it is none that
 * could follow, there was an interrupt or an exception, INT3 included.
 */
static void on_kernel(unsigned int told, void *data)
{
	unsigned int cpu = running_cpu(told);
	const struct instruction *before = last[cpu], *now = data;
	uint64_t to = now->addr;

	if (!tracing)
		return;
	last[cpu] = now;
	if (!before)
		log_step(cpu, STEP_ENTER, 0, to);
	else if (before->flow == FLOW_ON && to == before->next)
		return;
	else if (before->flow == FLOW_CONDITIONAL && (to == before->next || to == before->target))
		log_step(cpu, to == before->next ? STEP_NOT_TAKEN : STEP_TAKEN, before->addr, to);
	else if (before->flow == FLOW_DIRECT && to == before->target)
		log_step(cpu, STEP_DIRECT, before->addr, to);
	else if (to != before->addr) /* else it has a REP prefix, or QEMU restarted it */
		log_step(cpu, before->flow == FLOW_INDIRECT ? STEP_INDIRECT : STEP_INTERRUPT,
			 before->addr, to);
}

static void on_user(unsigned int told, void *)
{
	unsigned int cpu = running_cpu(told);

	if (last[cpu])
		log_step(cpu, STEP_LEAVE, last[cpu]->addr, 0);
	last[cpu] = NULL;
}

static bool is_one_of(uint8_t byte, const char *set)
{
	return byte && strchr(set, byte);
}

static void classify(struct instruction *insn, const uint8_t *code, const uint8_t *end)
{
	int32_t far;

	while (code < end - 1 &&
	       (is_one_of(*code, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3") ||
		(*code & 0xf0) == 0x40))
		code++;
	if ((*code & 0xf0) == 0x70 || (*code & 0xfc) == 0xe0 || *code == 0xeb) {
		insn->flow = *code == 0xeb ? FLOW_DIRECT : FLOW_CONDITIONAL;
		insn->target = insn->next + (int8_t)end[-1];
	} else if (end - code >= 5 && (*code == 0xe8 || *code == 0xe9 ||
				       (*code == 0x0f && (code[1] & 0xf0) == 0x80))) {
		insn->flow = *code == 0x0f ? FLOW_CONDITIONAL : FLOW_DIRECT;
		memcpy(&far, end - sizeof(far), sizeof(far));
		insn->target = insn->next + far;
	} else if (is_one_of(*code, "\xc2\xc3\xca\xcb\xcf") ||
		   (*code == 0x0f && (code[1] == 0x07 || code[1] == 0x35)) ||
		   (*code == 0xff && (code[1] >> 3 & 7) >= 2 && (code[1] >> 3 & 7) <= 5)) {
		insn->flow = FLOW_INDIRECT;
	}
}

static void start(plugin_id id);

/* A reset makes QEMU translate all anew, so that the guest is slow only in the window. */
static void on_magic(unsigned int told, void *data)
{
	unsigned int cpu = running_cpu(told);
	uintptr_t magic = (uintptr_t)data;

	if (magic == MAGIC_CLOCK || magic == MAGIC_MARK) {
		log_step(cpu, magic == MAGIC_MARK ? STEP_MARK : STEP_CLOCK, 0, 0);
		return;
	}
	tracing = magic == MAGIC_OPEN;
	for (unsigned int each = 0; each < CPUS; each++) {
		if (last[each])
			log_step(each, STEP_STOP, last[each]->addr, 0);
		last[each] = NULL;
	}
	if (fflush(log_file))
		err(2, "cannot write the log of branches");
	qemu_plugin_reset(self, start);
}

static void watch(struct insn *insn, bool is_first)
{
	uint64_t addr = qemu_plugin_insn_vaddr(insn);
	size_t size = qemu_plugin_insn_size(insn);
	uint8_t code[16] = {};
	const void *bytes = qemu_plugin_insn_data(insn, code, size);
	struct instruction *known;
	uint32_t magic;

	if (qemu_plugin_version == 1)
		memcpy(code, bytes, size);
	memcpy(&magic, code + 3, sizeof(magic));
	if ((int64_t)addr >= 0) {
		if (tracing && is_first)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_user, 0, NULL);
		if (!memcmp(code, "\x0f\x1f\x80", 3) && magic >= MAGIC_OPEN && magic <= MAGIC_MARK)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, on_magic, 0,
							       (void *)(uintptr_t)magic);
	} else if (tracing && size) {
		known = malloc(sizeof(*known)); /* for as long as QEMU runs */
		if (!known)
			err(2, "plugin");
		*known = (struct instruction){ .addr = addr, .next = addr + size };
		classify(known, code, code + size);
		qemu_plugin_register_vcpu_insn_exec_cb(insn, on_kernel, 0, known);
	}
}

static void on_translation(plugin_id, struct block *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++)
		watch(qemu_plugin_tb_get_insn(block, i), !i);
}

static void start(plugin_id id)
{
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
}

int qemu_plugin_install(plugin_id id, const void *, int argc, char **argv)
{
	if (argc != 1 || strncmp(argv[0], "log=", 4) != 0)
		errx(2, "usage: -plugin plugin.so,log=FILE");
	log_file = fopen(argv[0] + 4, "w");
	if (!log_file)
		err(2, "%s", argv[0] + 4);
	self = id;
	start(id);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "target/device.h"
#include "target/identity.h"
#include "target/kallsyms.h"
#include "target/kcore.h"
#include "target/programs.h"
#include "target/rings.h"
#include "target/running.h"

struct running {
	struct target target;
	int device;
	struct kcore *kcore;
	struct rings *rings;
};

static struct running *running_of(struct target *target)
{
	return container_of(target, struct running, target);
}

static int running_ranges(struct target *target, struct ranges *ranges)
{
	return device_ranges(running_of(target)->device, ranges);
}

static int running_read(struct target *target, u64 addr, void *bytes, size_t len)
{
	return kcore_read(running_of(target)->kcore, addr, bytes, len);
}

struct relay {
	symbol_sink *sink;
	void *context;
};

static int pass_unless_in_module(const struct symbol *symbol, const char *module, void *context)
{
	const struct relay *relay = context;

	if (*module && strcmp(module, GENERATED_BY_FTRACE) != 0 &&
	    strcmp(module, GENERATED_BY_KPROBES) != 0 && strcmp(module, GENERATED_BY_BPF) != 0)
		return 0;
	return relay->sink(symbol, module, relay->context);
}

/* kallsyms keeps its place by counting, so it skips some modules' symbols when another goes. */
static int running_symbols(struct target *target, const struct ranges *ranges, symbol_sink *sink,
			   void *context)
{
	vector_for_each(text, &ranges->modules) {
		int err = 0;

		if (text->kind == REGION_MODULE)
			err = device_symbols(running_of(target)->device, text, sink, context);
		if (err)
			return err;
	}
	return kallsyms_each(pass_unless_in_module, &(struct relay){ sink, context });
}

static int running_programs(struct target *, region_sink *sink, void *context)
{
	return programs_list(sink, context);
}

static int running_clocks(struct target *target, struct textpoke_clocks *clocks)
{
	return device_clocks(running_of(target)->device, clocks);
}

static int running_barrier(struct target *target, struct textpoke_barrier *barrier)
{
	return device_barrier(running_of(target)->device, barrier);
}

static int running_is_blind(struct target *target)
{
	return device_is_blind(running_of(target)->device);
}

static int running_subscribe(struct target *target, u32 buffer_size, bool stacks)
{
	struct running *running = running_of(target);

	return rings_open(&running->rings, running->device, buffer_size, stacks);
}

static int running_next(struct target *target, const struct textpoke_record **record)
{
	return rings_next(running_of(target)->rings, record);
}

static u64 running_seq(struct target *target)
{
	return rings_seq(running_of(target)->rings);
}

static bool running_wait(struct target *target, enum wake wake, int fd, int ms)
{
	struct pollfd fds[] = {
		{ running_of(target)->device, wake == WAKE_FOR_ANY ? POLLIN : POLLPRI, 0 },
		{ fd, POLLIN, 0 },
	};

	return poll(fds, ARRAY_SIZE(fds), ms) > 0 && fds[1].revents;
}

static int running_post(struct target *target, const struct textpoke_message *message)
{
	return device_post(running_of(target)->device, message);
}

static void running_close(struct target *target)
{
	struct running *running = running_of(target);

	rings_close(running->rings);
	kcore_close(running->kcore);
	close(running->device);
	free(running);
}

static const struct target_ops running_ops = {
	.ranges = running_ranges,
	.read = running_read,
	.symbols = running_symbols,
	.programs = running_programs,
	.clocks = running_clocks,
	.barrier = running_barrier,
	.is_blind = running_is_blind,
	.subscribe = running_subscribe,
	.next = running_next,
	.seq = running_seq,
	.wait = running_wait,
	.post = running_post,
	.close = running_close,
};

int running_open(struct target **target)
{
	struct running *running;
	int err, device = device_open();

	if (device < 0)
		return device;
	running = calloc(1, sizeof(*running));
	if (!running) {
		close(device);
		return fail_memory();
	}
	running->target.ops = &running_ops;
	running->device = device;
	err = identity_of_kernel(&running->target.identity) ?: kcore_open(&running->kcore);
	if (err) {
		running_close(&running->target);
		return err;
	}
	*target = &running->target;
	return 0;
}

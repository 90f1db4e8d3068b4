// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/stacktrace.h>

#include "clocks.h"
#include "publish.h"
#include "stream.h"
#include "tracepoints.h"
#include "witness.h"

#define OWN_FRAMES 8

static noinline void publish_with_stack(struct draft *draft)
{
	unsigned long frames[OWN_FRAMES + TEXTPOKE_MAX_FRAMES];
	unsigned int count = stack_trace_save(frames, ARRAY_SIZE(frames), 0), skip = 0;

	while (skip < count && within_module(frames[skip], THIS_MODULE))
		skip++;
	draft->frames = frames + skip;
	draft->nr_frames = min_t(unsigned int, count - skip, TEXTPOKE_MAX_FRAMES);
	stream_publish(draft);
}

static __always_inline void draft_and_publish(const struct cause *cause, enum textpoke_type type,
					      const void *body, size_t size, unsigned int changes,
					      unsigned int cpu)
{
	struct draft draft = {
		.cause = cause,
		.body = body,
		.body_size = size,
		.changes = changes,
		.cpu = cpu,
		.type = type,
	};

	if (cause->name)
		draft.name_size = strnlen(cause->name, TEXTPOKE_NAME_LEN);
	clocks_report_if_due();

	/* If we write another task's sites, our stack says nothing of them. */
	if (unlikely(READ_ONCE(stream_stack_readers)) && changes && cause->tid == current->pid)
		publish_with_stack(&draft);
	else
		stream_publish(&draft);
}

void publish(const struct cause *cause, enum textpoke_type type, const void *body, size_t size,
	     unsigned int changes)
{
	draft_and_publish(cause, type, body, size, changes, raw_smp_processor_id());
}

void publish_sites(const struct cause *cause, const struct textpoke_site *sites, unsigned int count,
		   unsigned int cpu)
{
	unsigned int i;

	if (unlikely(READ_ONCE(selftest_running))) {
		witness_sites(cause, sites, count);
		return;
	}
	draft_and_publish(cause, TEXTPOKE_SITES, sites, count * sizeof(*sites), count, cpu);
	for (i = 0; trace_poke_enabled() && i < count; i++)
		trace_poke(cause, sites[i].addr, sites[i].old_bytes, sites[i].new_bytes, 0,
			   sites[i].len);
}

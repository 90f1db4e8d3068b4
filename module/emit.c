// SPDX-License-Identifier: GPL-2.0-only
#include "arch.h"
#include "emit.h"
#include "publish.h"
#include "stream.h"
#include "tracepoints.h"
#include "witness.h"

#define REGION_NAME_MAX 256

static atomic64_t losses[TEXTPOKE_REASONS];

static void emit(const struct cause *cause, enum textpoke_type type, const void *body, size_t size,
		 unsigned int changes)
{
	arch_flush();
	if (unlikely(READ_ONCE(selftest_running)))
		witness_record(type, body);
	else
		publish(cause, type, body, size, changes);
}

void emit_span(const struct cause *cause, enum textpoke_type type, const struct textpoke_span *span)
{
	const u8 *bytes = (const u8 *)(span + 1);
	const u8 *old = type == TEXTPOKE_WRITE ? bytes : NULL;
	const u8 *new = type == TEXTPOKE_FILL ? NULL : bytes + (old ? span->len : 0);
	u32 done;

	emit(cause, type, span, sizeof(*span) + (!!old + !!new) * span->len, 1);
	if (unlikely(READ_ONCE(selftest_running)))
		return;
	for (done = 0; trace_poke_enabled() && done < span->len; done += TRACE_POKE_MAX)
		trace_poke(cause, span->addr + done, old ? old + done : NULL,
			   new ? new + done : NULL, span->fill,
			   min_t(u32, span->len - done, TRACE_POKE_MAX));
}

void emit_region_add(const struct cause *cause, const struct textpoke_region *region,
		     const char *name)
{
	struct {
		struct textpoke_region region;
		char name[REGION_NAME_MAX];
	} body = { .region = *region };

	strscpy(body.name, name ?: "", sizeof(body.name));
	emit(cause, TEXTPOKE_REGION_ADD, &body, sizeof(*region) + strlen(body.name), 1);
}

void emit_region_del(const struct cause *cause, unsigned long addr, unsigned long size,
		     enum textpoke_kind kind)
{
	struct textpoke_region region = { .addr = addr, .size = size, .kind = kind };

	emit(cause, TEXTPOKE_REGION_DEL, &region, sizeof(region), 1);
}

void emit_symbols(const struct cause *cause, const void *packed, size_t size)
{
	emit(cause, TEXTPOKE_SYMBOLS, packed, size, 0);
}

void emit_request(const struct cause *cause)
{
	emit(cause, TEXTPOKE_REQUEST, "", 0, 0);
}

void emit_message(const struct textpoke_message *message)
{
	struct cause cause = cause_of(TEXTPOKE_OTHER, TEXTPOKE_NO_ACTION, 0);

	publish(&cause, TEXTPOKE_MESSAGE, message, sizeof(*message), 0);
}

void emit_lost(enum textpoke_reason reason, u64 count, u64 since)
{
	struct textpoke_lost lost = { .since = since, .count = count, .reason = reason };
	struct cause cause = cause_of(TEXTPOKE_OTHER, TEXTPOKE_NO_ACTION, 0);

	atomic64_add(count ?: 1, &losses[reason]);
	emit(&cause, TEXTPOKE_LOST, &lost, sizeof(lost), 0);
	trace_lost(reason, count);
}

void emit_info(struct textpoke_info *info)
{
	unsigned int reason;

	for (reason = 0; reason < TEXTPOKE_REASONS; reason++)
		info->lost[reason] = atomic64_read(&losses[reason]);
	stream_info(info);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "target/abi.h"

struct task abi_task(const struct textpoke_record *record)
{
	struct task task = { .pid = record->pid, .tid = record->tid };

	memcpy(task.comm, record->comm, sizeof(task.comm) - 1);
	return task;
}

static bool span_is_whole(const struct textpoke_span *span, u64 size, unsigned int copies)
{
	return size >= sizeof(*span) && span->addr + span->len > span->addr &&
	       span->len <= POKE_MAX && size - sizeof(*span) == (u64)span->len * copies;
}

static bool body_is_whole(const struct textpoke_record *record)
{
	const char *body = abi_body(record);
	u64 size = record->body_size;
	struct region region;

	switch (record->type) {
	case TEXTPOKE_SITES:
		return size && size % sizeof(struct textpoke_site) == 0;
	case TEXTPOKE_WRITE:
		return span_is_whole(abi_body(record), size, 2);
	case TEXTPOKE_IMAGE:
		return span_is_whole(abi_body(record), size, 1);
	case TEXTPOKE_FILL:
		return span_is_whole(abi_body(record), size, 0);
	case TEXTPOKE_REGION_ADD:
	case TEXTPOKE_REGION_DEL:
		return size >= sizeof(struct textpoke_region) &&
		       abi_region(abi_body(record), &region);
	case TEXTPOKE_SYMBOLS:
		return record->name_size && *abi_name(record) && size && !body[size - 1];
	case TEXTPOKE_LOST:
		return size >= sizeof(struct textpoke_lost);
	case TEXTPOKE_CLOCKS:
		return size >= sizeof(struct textpoke_clocks);
	case TEXTPOKE_MESSAGE:
		return size >= sizeof(struct textpoke_message);
	default:
		return true;
	}
}

bool abi_is_whole(const struct textpoke_record *record)
{
	u64 needed = record->header_size + (u64)record->body_size + record->name_size +
		     record->frames * sizeof(u64);

	return record->header_size >= sizeof(*record) && record->header_size % 8 == 0 &&
	       record->size % 8 == 0 && record->size >= needed &&
	       record->frames <= TEXTPOKE_MAX_FRAMES && body_is_whole(record);
}

bool abi_region(const struct textpoke_region *from, struct region *region)
{
	static const enum region_kind kinds[] = {
		[TEXTPOKE_KIND_POOL] = REGION_POOL,
		[TEXTPOKE_KIND_KERNEL] = REGION_KERNEL,
		[TEXTPOKE_KIND_MODULE] = REGION_MODULE,
		[TEXTPOKE_KIND_MODULE_INIT] = REGION_MODULE_INIT,
		[TEXTPOKE_KIND_TRAMPOLINE] = REGION_TRAMPOLINE,
		[TEXTPOKE_KIND_INSN_SLOT] = REGION_INSN_SLOT,
		[TEXTPOKE_KIND_OPTINSN_SLOT] = REGION_OPTINSN_SLOT,
		[TEXTPOKE_KIND_BPF_JIT] = REGION_BPF_JIT,
		[TEXTPOKE_KIND_BPF_PROG] = REGION_BPF_PROG,
		[TEXTPOKE_KIND_BPF_IMAGE] = REGION_BPF_IMAGE,
	};

	if (from->kind >= ARRAY_SIZE(kinds) || from->addr + from->size <= from->addr)
		return false;
	*region = (struct region){ from->addr, from->size, kinds[from->kind], from->id, "" };
	return true;
}

/* A kind from a later module is only a name for pages that are listed too. */
int abi_range(const struct textpoke_range *from, struct ranges *ranges)
{
	struct code_range range = { .addr = from->region.addr, .size = from->region.size };
	struct region region;

	if (from->region.kind == TEXTPOKE_KIND_HOOK)
		return vector_push(&ranges->taps, range);
	if (!abi_region(&from->region, &region))
		return 0;
	range.kind = region.kind;
	memcpy(range.name, from->name, sizeof(range.name) - 1);
	if (is_module(&region))
		return vector_push(&ranges->modules, range);
	return vector_push(&ranges->pages, range);
}

int abi_symbols(const char *packed, size_t size, const char *module, symbol_sink *sink,
		void *context)
{
	const char *end = packed + size;
	int err = 0;

	while (!err && end - packed > (ptrdiff_t)sizeof(u64) + 1) {
		struct symbol symbol = { load64(packed), packed + sizeof(u64) + 1,
					 packed[sizeof(u64)] };

		err = sink(&symbol, module, context);
		packed = symbol.name + strlen(symbol.name) + 1;
	}
	return err;
}

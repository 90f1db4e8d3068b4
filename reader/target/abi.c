// SPDX-License-Identifier: GPL-2.0-only
#include "target/abi.h"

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

// SPDX-License-Identifier: GPL-2.0-only
#include "witness.h"

bool selftest_running;
struct witness witness;

void witness_watch(const void *cause)
{
	witness.times = 0;
	WRITE_ONCE(witness.cause, (unsigned long)cause);
}

void witness_sites(const struct cause *cause, const struct textpoke_site *sites, unsigned int count)
{
	if (cause->addr && cause->addr == READ_ONCE(witness.cause)) {
		witness.site = sites[0];
		witness.times += count;
	}
}

void witness_record(enum textpoke_type type, const void *body)
{
	const struct textpoke_region *region = body;

	if (type == TEXTPOKE_REGION_ADD && READ_ONCE(witness.task) == current) {
		witness.added = *region;
		WRITE_ONCE(witness.freed, false);
	} else if (type == TEXTPOKE_REGION_DEL &&
		   witness.added.addr - region->addr < region->size) {
		WRITE_ONCE(witness.freed, true);
	}
}

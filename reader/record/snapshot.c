// SPDX-License-Identifier: GPL-2.0-only
#include "record/snapshot.h"
#include "record/survey.h"

int snapshot_take(struct snapshot *snapshot, struct target *target, unsigned int what,
		  struct ranges *after)
{
	struct textpoke_barrier first = {}, second = {};
	struct event clocks = { .type = EVENT_CLOCK };
	int err;

	*snapshot = (struct snapshot){};
	err = state_init(&snapshot->state, what);
	err = err ?: target->ops->barrier(target, &first);
	err = err ?: target->ops->ranges(target, &snapshot->ranges);
	err = err ?: survey(target, &snapshot->ranges, &snapshot->state);
	if (!err && after)
		err = target->ops->ranges(target, after);
	/* What is stamped before this time has its number before the barrier. */
	err = err ?: target->ops->clocks(target, &clocks.clocks);
	err = err ?: target->ops->barrier(target, &second);
	if (err)
		return err;
	snapshot->settled = first.settled;
	snapshot->end = second.started;
	clocks.time = clocks.clocks.perf;
	return state_apply(&snapshot->state, &clocks);
}

void snapshot_free(struct snapshot *snapshot)
{
	state_free(&snapshot->state);
	ranges_free(&snapshot->ranges);
}

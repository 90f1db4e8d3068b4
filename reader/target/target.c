// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "target/target.h"

void ranges_free(struct ranges *ranges)
{
	free(ranges->pages.items);
	free(ranges->modules.items);
	free(ranges->taps.items);
	*ranges = (struct ranges){};
}

void target_close(struct target *target)
{
	if (target)
		target->ops->close(target);
}

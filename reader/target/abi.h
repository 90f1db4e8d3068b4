/* SPDX-License-Identifier: GPL-2.0-only */
/* From the forms in which the module speaks to the reader's own. */
#ifndef TARGET_ABI_H
#define TARGET_ABI_H

#include "model/event.h"

/* All but the name.  False for a range that is no region, or of a kind that we do not know. */
bool abi_region(const struct textpoke_region *from, struct region *region);

#endif

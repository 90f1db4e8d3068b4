/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps a daemon's directory within its limits. */
#ifndef JOURNAL_PRUNE_H
#define JOURNAL_PRUNE_H

#include "journal/ledger.h"

struct pruning {
	struct ledger *ledger;
	const struct store_limits *limits;
	int fd;				     /* of the directory */
	u64 baseline_size, baseline_classic; /* of the newest segment, which is never touched */
	struct eviction *evicted;	     /* is added to */
};

int prune(const struct pruning *pruning);

#endif

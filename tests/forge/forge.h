/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes made-up perf recordings, with no help from the code under test.  Exits on an error. */
#ifndef FORGE_FORGE_H
#define FORGE_FORGE_H

#include "model/event.h"

struct forge_options {
	struct identity identity;
	bool pipe;
	bool untimed;
	bool two_events;  /* whose trailers differ */
	u8 compressed;	  /* the type of its compressed records, 81 or 83; or 0 */
	u32 type;	  /* of the first event; 0 is software */
	const char *name; /* of the first event, in a file */
	bool attrs_last;  /* after the data, as from "perf inject" */
	u64 config;	  /* of the first event; 0 is cpu-clock */
	u32 aux_type;
	u64 aux_info[6]; /* what follows the type, if the first is not 0 */
	bool use_clock;
	int clock;
	u32 sample_size; /* of padding */
};

struct forge;

struct forge *forge_open(const char *path, const struct forge_options *options, u64 text_size);
void forge_close(struct forge *forge);

/* Before any record with a time.  @name may be a path. */
void forge_module(struct forge *forge, u64 addr, u64 len, const char *name);

void forge_sample(struct forge *forge, u64 time, u64 ip);
void forge_poke(struct forge *forge, u64 time, const struct poke *poke);
void forge_ksymbol(struct forge *forge, u64 time, const struct region *region, bool unregisters);
void forge_aux(struct forge *forge, u64 size);
void forge_round(struct forge *forge);

/* Samples evenly spread from @first to @last, a thousand to a round. */
void forge_samples(struct forge *forge, u64 first, u64 last, u64 count);

#endif

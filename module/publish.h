/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts records in the stream at once.  Any context but NMI; nothing here sleeps. */
#ifndef TEXTPOKE_PUBLISH_H
#define TEXTPOKE_PUBLISH_H

#include "cause.h"

/* @cpu is the one that wrote them. */
void publish_sites(const struct cause *cause, const struct textpoke_site *sites, unsigned int count,
		   unsigned int cpu);

/* Taps use emit.h, which first publishes any sites that are held back. */
void publish(const struct cause *cause, enum textpoke_type type, const void *body, size_t size,
	     unsigned int changes);

#endif

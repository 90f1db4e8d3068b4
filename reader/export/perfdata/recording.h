/* SPDX-License-Identifier: GPL-2.0-only */
/* A perf recording, and what one pass over it tells a merge. */
#ifndef EXPORT_PERFDATA_RECORDING_H
#define EXPORT_PERFDATA_RECORDING_H

#include <limits.h>
#include <stdio.h>

#include "export/perfdata/layout.h"
#include "export/perfdata/walk.h"
#include "model/event.h"

#define TID_LIMIT (1U << 22)

/* A merge that gives perf objects names a module that does not exist; see prelude.c. */
#define UNLISTED_MODULE "[textpoke_placeholder]"

/* The time that stands for 0 in the records of an earlier merge, which follow those of the next. */
#define TIME_MERGED 1

/* A FINISHED_ROUND, and the latest time of any record before it. */
struct round {
	u64 offset, time;
};

/* An MMAP of the kernel or a module. */
struct kernel_map {
	u64 addr, end;
	u64 offset; /* of the record, or 0 if it is compressed */
	char *name; /* of a module, less any suffix for compression; it owns this */
};

/*
 * A KSYMBOL that the recording has already: from the kernel or, at time 0, from
 * perf, for what was there at the start.
 */
struct ksymbol {
	u64 time; /* from which perf has all that it will get */
	u64 addr, end;
	u32 order;
	bool unregisters;
	bool is_program;  /* its map outlives the loading of kcore */
	bool holds_bytes; /* a poke into its map takes effect */
	bool announced;	  /* a BPF_EVENT has followed it */
	bool has_image;	  /* the kernel's own poke fills it */
};

/* A TEXT_POKE from the kernel, or from an earlier merge. */
struct given_poke {
	u64 time, addr;
	size_t bytes; /* where the new ones are in recording.given_bytes */
	u32 len;
};

/* Which kernel was recorded.  What perf left out is empty or 0. */
struct origin {
	char release[65], hostname[65], build_id[41];
	u64 text;		/* the address of _text or _stext */
	char vmlinux[PATH_MAX]; /* the file that perf found for it */
};

struct recording {
	char name[PATH_MAX]; /* its path, or what to call a stream */
	bool is_directory;   /* then the file is NAME/data */
	bool has_kcore;
	bool is_pipe; /* in form: it has a short header, and no sections */
	FILE *file;
	u64 size;
	u64 modified;		   /* in nanoseconds since 1970 */
	struct perf_header header; /* of a pipe, only the data section */
	struct section features[FEATURES];
	struct layout layout;
	struct origin origin;

	u64 first, last;  /* times, on its own clock; 0 if no record has one */
	u64 preamble;	  /* the offset by which perf has described the kernel */
	u32 aux_type;	  /* of its hardware trace, or 0 */
	bool is_timeless; /* that is Intel PT, and perf cannot tell when any of it ran */
	bool is_merged;
	bool has_objects;  /* from that merge */
	bool has_outliers; /* samples in kernel mode, but not in the kernel image */
	struct kernel_map kernel;
	VECTOR(struct kernel_map) modules;
	VECTOR(u64) suffixes; /* the offset of each ".xz" or ".gz" that ends a module's name */
	VECTOR(struct round) rounds;
	VECTOR(struct ksymbol) ksymbols; /* by time */
	VECTOR(struct given_poke) given; /* likewise */
	VECTOR(u8) given_bytes;
	VECTOR(u32) programs;	 /* the ids of the BPF programs whose code perf saved */
	u8 named[TID_LIMIT / 8]; /* the tasks that perf has a name for */
};

/* Whether perf applies all of the recording's pokes before it decodes any of its trace. */
static inline bool decodes_after_pokes(const struct recording *recording)
{
	return recording->aux_type == AUXTRACE_CORESIGHT || recording->is_timeless;
}

/* Whether the address of a sample, or 0 for one of user code, is outside the kernel image. */
static inline bool is_outlier(const struct recording *recording, u64 ip)
{
	return ip && (ip < recording->kernel.addr || ip >= recording->kernel.end);
}

/* Whether perf needs the kernel's code to decode it, and was not told to keep a copy. */
static inline bool lacks_code(const struct recording *recording)
{
	return recording->aux_type >= AUXTRACE_INTEL_PT &&
	       recording->aux_type <= AUXTRACE_CORESIGHT && recording->layout.has_kernel_pmu &&
	       !recording->has_kcore;
}

/* @path is a file, a directory or a FIFO, or "-" for the standard input. */
int recording_open(struct recording **recording, const char *path);

/* Takes over @file, whatever happens. */
int recording_adopt(struct recording **recording, FILE *file, const char *name);

void recording_close(struct recording *recording);

/* Reads a section of the file into memory, which is to be freed. */
int recording_read(const struct recording *recording, struct section section, u8 **bytes);

/* Visits the records in each of its files, with the walk's visit() and context. */
int recording_walk(const struct recording *recording, struct walk *walk);

/* Fails, naming the difference, if it is of another machine or boot. */
int recording_match(const struct recording *recording, const struct identity *identity);

/* Whether its host name differs from the journal's, which proves nothing either way. */
bool recording_is_renamed(const struct recording *recording, const struct identity *identity);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The parts of perf.data that a merge touches, and that <linux/perf_event.h>
 * does not declare.  Records need not be aligned, so all here is packed.
 */
#ifndef EXPORT_PERFDATA_FORMAT_H
#define EXPORT_PERFDATA_FORMAT_H

#include <linux/perf_event.h>

#include "model/util.h"

#define PACKED __attribute__((packed))

#define PERF_MAGIC	 UINT64_C(0x32454c4946524550) /* "PERFILE2" */
#define PIPE_HEADER_SIZE 16
#define RECORD_MAX	 65528
#define BUILD_ID_SIZE	 20
#define KERNEL_MAP_NAME	 "[kernel.kallsyms]"

/* Records that perf itself writes.  None has a time. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66, /* a payload follows */
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71, /* a payload follows */
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_EVENT_DESC = 12,
	FEATURE_BRANCH_STACK = 15,
	FEATURE_AUXTRACE = 18,
	FEATURE_STAT = 19,
	FEATURE_CACHE = 20,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_BPF_PROG_INFO = 25,
	FEATURE_BPF_BTF = 26,
	FEATURE_HYBRID_TOPOLOGY = 30,
	FEATURES = 256
};

enum {
	AUXTRACE_INTEL_PT = 1,
	AUXTRACE_INTEL_BTS = 2,
	AUXTRACE_CORESIGHT = 3,
};

#define EVENT_UPDATE_NAME 2

/* In a build id's misc: its size is given.  In an MMAP2's: it has a build id. */
#define MISC_BUILD_ID_SIZE (1U << 15)
#define MISC_MMAP_BUILD_ID (1U << 14)

struct section {
	u64 offset, size;
} PACKED;

/* A section for each feature that is set follows the data. */
struct perf_header {
	u64 magic;
	u64 size;
	u64 attr_size; /* of an attribute, and the section of its ids after it */
	struct section attrs, data, event_types;
	u8 features[FEATURES / 8];
} PACKED;

struct record {
	u32 type;
	u16 misc, size;
} PACKED;

struct mmap_record {
	struct record header;
	u32 pid, tid;
	u64 addr, len, pgoff;
	/* An MMAP2 has struct mmap2_tail here.  Then comes the name. */
} PACKED;

struct mmap2_tail {
	u8 build_id_size, reserved[3], build_id[BUILD_ID_SIZE];
	u32 prot, flags;
} PACKED;

/* An AUXTRACE_INFO of Intel PT, as far as every perf writes it and a merge reads it. */
struct intel_pt_record {
	struct record header;
	u32 type, reserved;
	u64 pmu_type;
	u64 time_shift, time_mult, time_zero, cap_user_time_zero;
	u64 tsc_bit; /* in an event's config */
} PACKED;

struct comm_record {
	struct record header;
	u32 pid, tid;
	/* The name follows. */
} PACKED;

struct fork_record {
	struct record header;
	u32 pid, ppid, tid, ptid;
} PACKED;

struct lost_record {
	struct record header;
	u64 id, count;
} PACKED;

struct ksymbol_record {
	struct record header;
	u64 addr;
	u32 len;
	u16 type, flags;
	/* The name follows. */
} PACKED;

struct bpf_record {
	struct record header;
	u16 type, flags;
	u32 id;
	u8 tag[8];
} PACKED;

struct poke_record {
	struct record header;
	u64 addr;
	u16 old_len, new_len;
	/* The old bytes follow, then the new. */
} PACKED;

struct build_id_record {
	struct record header;
	s32 pid;
	u8 id[BUILD_ID_SIZE], size, reserved[3];
	/* The file's name follows. */
} PACKED;

static inline bool has_feature(const struct perf_header *header, unsigned int feature)
{
	return header->features[feature / 8] >> feature % 8 & 1;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The protocol of /dev/textpoke
 *
 * Opening the device needs CAP_SYS_ADMIN, and changes nothing in the kernel.
 * Call TEXTPOKE_IOC_INFO first and compare the ABI.  Within one ABI, things are
 * only added, and the revision says which there are: 1 brought header_size,
 * TEXTPOKE_IOC_SYMBOLS and TEXTPOKE_IOC_POST.  All is little-endian, and reserved
 * fields must be zero.
 *
 * The module sees changes through taps: handlers of its own on the kernel's
 * functions.  Identifiers here that have HOOK in them are about those.
 *
 * Rings
 *
 * TEXTPOKE_IOC_SUBSCRIBE gives the file rings of its own and, for the first
 * consumer, attaches the taps.  There is a small ring for each possible CPU
 * and then one large ring, for large records and for bursts.  Map two areas:
 *
 *   at offset 0, shared and writable, tails_size bytes: a __u64 for each ring,
 *   the number of bytes that the reader has consumed;
 *
 *   at offset tails_size, read-only, rings_size bytes: struct textpoke_control
 *   and, at the offsets that it gives, the rings' data.
 *
 * Load a ring's head with acquire, read the records between tail and head, and
 * store the tail with release.  Positions only grow; take them modulo the size.
 * A record never wraps: TEXTPOKE_PAD, of which only size and type exist, fills
 * the end of the ring.  Skip records of unknown type by their size.
 *
 * Order
 *
 * Records are numbered in one sequence, without holes, and each ring is in that
 * order.  Merge the rings by seq and never by time, which can step back between
 * CPUs.  If the next number is in no ring, it is about to be, unless
 * control.overflowed is set.  Numbers keep growing when the module is reloaded.
 * Attaching the taps uses one up.  So if they are attached, and a barrier's
 * started is a number that you have seen, no code has changed since you did.
 *
 * Time
 *
 * Records are stamped on perf's clock.  TEXTPOKE_CLOCKS relates that to the
 * others: before a record if the last is ten seconds old, and within a tick of
 * a step in the wall clock.  TEXTPOKE_IOC_CLOCKS gives a reader its first.
 *
 * Loss
 *
 * Patching never waits for a reader.  Once a record does not fit, the module
 * sets control.overflowed and drops, and counts, all that follows.  The reader
 * takes what it can and calls TEXTPOKE_IOC_RESUME, which reports the loss and
 * says at which number the stream goes on.  A few records up to that number may
 * still be in the rings, with holes between them.  They are not in the count.
 * A loss in the taps, which concerns every reader, is a TEXTPOKE_LOST record.
 *
 * Waking
 *
 * poll() reports POLLIN when there is a record, and POLLPRI when the large ring
 * is a quarter full or has overflowed.  A reader that waits for POLLPRI alone,
 * with a timeout, spares the patching task a wake-up for each change.
 *
 * Snapshots
 *
 * A record and its write are not one step.  To learn what the code holds at a
 * point in the stream: TEXTPOKE_IOC_BARRIER, TEXTPOKE_IOC_RANGES, copy those
 * ranges from /proc/kcore, TEXTPOKE_IOC_BARRIER again, and lay over the copy
 * the records after the first barrier's settled, up to the second's started.
 */
#ifndef _UAPI_TEXTPOKE_H
#define _UAPI_TEXTPOKE_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define TEXTPOKE_ABI	     1
#define TEXTPOKE_REVISION    1
#define TEXTPOKE_MAX_READERS 8
#define TEXTPOKE_MAX_RANGES  (1U << 22)
#define TEXTPOKE_MAX_SYMBOLS (64U << 20) /* bytes, of one module */
#define TEXTPOKE_MAX_FRAMES  24
#define TEXTPOKE_NAME_LEN    64

/* Bounds on the size of the large ring, which is a power of two. */
#define TEXTPOKE_BUFFER_MIN	(64U << 10)
#define TEXTPOKE_BUFFER_DEFAULT (32U << 20)
#define TEXTPOKE_BUFFER_MAX	(512U << 20)

enum textpoke_type {
	TEXTPOKE_PAD,
	TEXTPOKE_SITES,	     /* struct textpoke_site[] */
	TEXTPOKE_WRITE,	     /* struct textpoke_span, old bytes, new bytes */
	TEXTPOKE_IMAGE,	     /* struct textpoke_span, the bytes of fresh code */
	TEXTPOKE_FILL,	     /* struct textpoke_span: fresh, and all one byte */
	TEXTPOKE_REGION_ADD, /* struct textpoke_region, its name */
	TEXTPOKE_REGION_DEL, /* struct textpoke_region; see enum textpoke_kind */
	TEXTPOKE_SYMBOLS,    /* of the module named in the record; see below */
	TEXTPOKE_REQUEST,    /* no body: a task asks for what a kernel thread may do */
	TEXTPOKE_LOST,	     /* struct textpoke_lost */
	TEXTPOKE_CLOCKS,     /* struct textpoke_clocks, for the records that follow */
	TEXTPOKE_MESSAGE,    /* struct textpoke_message, from the task in the header */
};

/* With the meaning of textpoke_record.cause, which is 0 where it is unknown. */
enum textpoke_mechanism {
	TEXTPOKE_OTHER,
	TEXTPOKE_JUMP_LABEL,  /* the key */
	TEXTPOKE_STATIC_CALL, /* the call's trampoline */
	TEXTPOKE_FTRACE,      /* the callback */
	TEXTPOKE_KPROBE,      /* the probed address */
	TEXTPOKE_BPF,	      /* none: the record has a name */
	TEXTPOKE_MODULE,      /* none: the record has a name */
	TEXTPOKE_RESYNC,      /* never from the module */
	TEXTPOKE_UNEXPLAINED, /* nor this: a change that verification found */
	TEXTPOKE_MECHANISMS
};

enum textpoke_action {
	TEXTPOKE_NO_ACTION,
	TEXTPOKE_ON,
	TEXTPOKE_OFF,
	TEXTPOKE_UPDATED,
	TEXTPOKE_LOADED,
	TEXTPOKE_FREED,
	TEXTPOKE_PREPARED,
	TEXTPOKE_ARMED,
	TEXTPOKE_DISARMED,
	TEXTPOKE_OPTIMISED,
	TEXTPOKE_UNOPTIMISED,
	TEXTPOKE_FOUND, /* these three go with TEXTPOKE_UNEXPLAINED */
	TEXTPOKE_RESTORED,
	TEXTPOKE_ACCEPTED,
	TEXTPOKE_ACTIONS
};

/*
 * Regions nest: a slot lies in a pool, and a program in what the JIT wrote.
 * TEXTPOKE_REGION_DEL ends those that start within its range.  It ends a pool
 * only if its own kind is a pool, and all of the pool is within it.
 */
enum textpoke_kind {
	TEXTPOKE_KIND_POOL, /* executable pages from which others are carved */
	TEXTPOKE_KIND_KERNEL,
	TEXTPOKE_KIND_MODULE,
	TEXTPOKE_KIND_MODULE_INIT,
	TEXTPOKE_KIND_TRAMPOLINE, /* of ftrace */
	TEXTPOKE_KIND_INSN_SLOT,
	TEXTPOKE_KIND_OPTINSN_SLOT,
	TEXTPOKE_KIND_BPF_JIT,	 /* a binary: header, code and padding */
	TEXTPOKE_KIND_BPF_PROG,	 /* the code alone, once it has a name */
	TEXTPOKE_KIND_BPF_IMAGE, /* a trampoline or a dispatcher */
	TEXTPOKE_KIND_HOOK,	 /* TEXTPOKE_IOC_RANGES: changes when the taps attach */
	TEXTPOKE_KINDS
};

enum textpoke_reason {
	TEXTPOKE_LOST_OVERFLOW, /* the reader fell behind */
	TEXTPOKE_LOST_MISSED,	/* a tap did not run, or could not read the code */
	TEXTPOKE_LOST_DISARMED, /* kprobes or ftrace were switched off */
	TEXTPOKE_REASONS
};

#define TEXTPOKE_RECORD_KTHREAD 0x01

/*
 * The header takes header_size bytes, so that it can grow.  It is followed by
 * body_size bytes of body, by name_size bytes of the cause's name and, at the
 * next multiple of 8, by the stack's frames.
 *
 * The body of TEXTPOKE_SYMBOLS is packed: for each symbol a __u64 address, the
 * letter that nm would print, and a name that ends in NUL.
 */
struct textpoke_record {
	__u32 size; /* of all of it; a multiple of 8 */
	__u8 type;
	__u8 flags;
	__u8 frames;
	__u8 name_size;
	__u32 body_size;
	__u32 cpu;
	__aligned_u64 seq;
	__aligned_u64 time; /* local_clock(), which is perf's default */
	__aligned_u64 op;   /* shared by the records of one operation, or 0 */
	__aligned_u64 cause;
	__u32 pid; /* in the initial namespace */
	__u32 tid;
	char comm[16];
	__u8 mechanism;
	__u8 action;
	__u16 header_size; /* a multiple of 8, and no less than this structure */
	__u8 reserved[4];
};

#define TEXTPOKE_SITE_MAX 7

/* One patched instruction.  Bytes past len mean nothing. */
struct textpoke_site {
	__aligned_u64 addr;
	__u8 old_bytes[TEXTPOKE_SITE_MAX];
	__u8 len;
	__u8 new_bytes[TEXTPOKE_SITE_MAX];
	__u8 reserved;
};

struct textpoke_span {
	__aligned_u64 addr;
	__u32 len;
	__u32 fill;
};

struct textpoke_region {
	__aligned_u64 addr;
	__aligned_u64 size;
	__u32 kind;
	__u32 id; /* of a BPF program, or 0 */
};

struct textpoke_lost {
	__aligned_u64 since; /* the time up to which all is known */
	__aligned_u64 count; /* of changes, or 0 if nobody could count them */
	__u32 reason;
	__u32 reserved;
};

struct textpoke_ring {
	__aligned_u64 head;
	__u32 offset; /* of its data, from the start of struct textpoke_control */
	__u32 size;
	__u8 reserved[48];
};

struct textpoke_control {
	__u32 overflowed;
	__u8 reserved[60];
	struct textpoke_ring rings[];
};

#define TEXTPOKE_INFO_ATTACHED	  0x01
#define TEXTPOKE_INFO_KPROBES	  0x02 /* loaded with attach=kprobe */
#define TEXTPOKE_INFO_BLIND	  0x04 /* the taps are disarmed at present */
#define TEXTPOKE_INFO_TRACE_EVENT 0x08 /* textpoke:poke is enabled */
#define TEXTPOKE_INFO_STUCK	  0x10 /* could not detach: it can neither record nor be unloaded */

struct textpoke_info {
	__u32 abi; /* this field, and this structure's size, never change */
	__u32 flags;
	char version[16];
	__u32 readers;
	__u32 revision;
	__aligned_u64 records; /* since the module was loaded */
	__aligned_u64 changes;
	__aligned_u64 lost[8];		  /* by reason: changes or, uncounted, occasions */
	char bad_hook[TEXTPOKE_NAME_LEN]; /* at which attaching last failed */
};

enum textpoke_attachment {
	TEXTPOKE_HOOK_ABSENT, /* optional, and not in this kernel */
	TEXTPOKE_HOOK_FTRACE,
	TEXTPOKE_HOOK_KPROBE,
};

/* Set index, from 0 until ENOENT. */
struct textpoke_hook {
	__u32 index;
	__u32 attachment;
	char symbol[TEXTPOKE_NAME_LEN];
};

#define TEXTPOKE_SUBSCRIBE_STACKS 0x01

struct textpoke_subscribe {
	__u32 flags;	   /* in */
	__u32 buffer_size; /* in: of the large ring, or 0 for the default */
	__u32 nr_rings;
	__u32 tails_size;
	__aligned_u64 rings_size;
	__aligned_u64 seq; /* the stream starts after this number */
};

struct textpoke_resume {
	__aligned_u64 seq; /* the stream goes on after this number */
	struct textpoke_lost lost;
};

struct textpoke_barrier {
	__aligned_u64 settled; /* records up to here are in the rings and in the code */
	__aligned_u64 started; /* no later record's write began before the call */
};

/* One instant, in nanoseconds on each clock. */
struct textpoke_clocks {
	__aligned_u64 perf;
	__aligned_u64 monotonic;
	__aligned_u64 monotonic_raw;
	__aligned_u64 boottime;
	__aligned_u64 realtime;
	__aligned_u64 tai;
};

struct textpoke_range {
	struct textpoke_region region;
	char name[TEXTPOKE_NAME_LEN];
};

/*
 * Lists each run of executable pages, as the kernel or as a pool, then the
 * modules' text, then the taps' sites.  count is the room in the array, and
 * comes back as the number that there are, which may be more.
 */
struct textpoke_ranges {
	__aligned_u64 ranges; /* points to struct textpoke_range[count] */
	__u32 count;
	__u32 reserved;
};

/*
 * Gets a module's symbols, all at one instant, which /proc/kallsyms cannot do.
 * Fails with ENOENT if the module has gone, and ENOBUFS if they do not fit.
 */
struct textpoke_symbols {
	struct textpoke_range text; /* as TEXTPOKE_IOC_RANGES gave it */
	__aligned_u64 packed;	    /* points to room for a body of TEXTPOKE_SYMBOLS */
	__u32 size;		    /* of that room; comes back as what was used */
	__u32 reserved;
};

/*
 * TEXTPOKE_IOC_POST puts this in the stream, so that a program can ask something
 * of a reader in any namespace.  The module gives the words no meaning.
 */
struct textpoke_message {
	__aligned_u64 words[4];
};

#define TEXTPOKE_IOC_MAGIC     0xcc
#define TEXTPOKE_IOC_INFO      _IOR(TEXTPOKE_IOC_MAGIC, 0x80, struct textpoke_info)
#define TEXTPOKE_IOC_HOOK      _IOWR(TEXTPOKE_IOC_MAGIC, 0x81, struct textpoke_hook)
#define TEXTPOKE_IOC_SUBSCRIBE _IOWR(TEXTPOKE_IOC_MAGIC, 0x82, struct textpoke_subscribe)
#define TEXTPOKE_IOC_RESUME    _IOR(TEXTPOKE_IOC_MAGIC, 0x83, struct textpoke_resume)
#define TEXTPOKE_IOC_BARRIER   _IOR(TEXTPOKE_IOC_MAGIC, 0x84, struct textpoke_barrier)
#define TEXTPOKE_IOC_CLOCKS    _IOR(TEXTPOKE_IOC_MAGIC, 0x85, struct textpoke_clocks)
#define TEXTPOKE_IOC_RANGES    _IOWR(TEXTPOKE_IOC_MAGIC, 0x86, struct textpoke_ranges)
#define TEXTPOKE_IOC_SYMBOLS   _IOWR(TEXTPOKE_IOC_MAGIC, 0x87, struct textpoke_symbols)
#define TEXTPOKE_IOC_POST      _IOW(TEXTPOKE_IOC_MAGIC, 0x88, struct textpoke_message)

#endif

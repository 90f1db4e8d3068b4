/* SPDX-License-Identifier: GPL-2.0-only */
/* The trace events textpoke:poke and textpoke:lost. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM textpoke

#if !defined(TEXTPOKE_TRACEPOINTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define TEXTPOKE_TRACEPOINTS_H

#include <linux/tracepoint.h>

#include "cause.h"

/* Longer code comes in pieces, which perf's buffer for one event can hold. */
#define TRACE_POKE_MAX 512

int trace_poke_on(void);
void trace_poke_off(void);

/* clang-format off */
#define TRACE_MECHANISMS			\
	ITEM(TEXTPOKE_JUMP_LABEL, "jump_label")	\
	ITEM(TEXTPOKE_STATIC_CALL, "static_call") \
	ITEM(TEXTPOKE_FTRACE, "ftrace")		\
	ITEM(TEXTPOKE_KPROBE, "kprobe")		\
	ITEM(TEXTPOKE_BPF, "bpf")		\
	ITEM(TEXTPOKE_MODULE, "module")

#define TRACE_REASONS				\
	ITEM(TEXTPOKE_LOST_MISSED, "missed")	\
	ITEM(TEXTPOKE_LOST_DISARMED, "disarmed")

#undef ITEM
#define ITEM(value, name) TRACE_DEFINE_ENUM(value);
TRACE_MECHANISMS
TRACE_REASONS
#undef ITEM
#define ITEM(value, name) { value, name },

/* @old is NULL for fresh code, and @new is NULL if every byte is @fill. */
TRACE_EVENT_FN(poke,
	TP_PROTO(const struct cause *cause, unsigned long addr, const u8 *old, const u8 *new,
		 u8 fill, unsigned int len),
	TP_ARGS(cause, addr, old, new, fill, len),
	TP_STRUCT__entry(
		__field(unsigned long, addr)
		__field(unsigned long, cause)
		__field(u64, op)
		__field(u32, by_pid)
		__field(u16, len)
		__field(u8, mechanism)
		__field(u8, action)
		__dynamic_array(char, name, cause->name ? strlen(cause->name) + 1 : 1)
		__dynamic_array(u8, old_bytes, old ? len : 0)
		__dynamic_array(u8, new_bytes, len)
	),
	TP_fast_assign(
		__entry->addr = addr;
		__entry->cause = cause->addr;
		__entry->op = cause->op;
		__entry->by_pid = cause->pid;
		__entry->len = len;
		__entry->mechanism = cause->mechanism;
		__entry->action = cause->action;
		strscpy(__get_dynamic_array(name), cause->name ?: "", __get_dynamic_array_len(name));
		if (old)
			memcpy(__get_dynamic_array(old_bytes), old, len);
		if (new)
			memcpy(__get_dynamic_array(new_bytes), new, len);
		else
			memset(__get_dynamic_array(new_bytes), fill, len);
	),
	TP_printk("%pS addr=0x%lx old=%s new=%s mechanism=%s cause=%ps name=%s by_pid=%u",
		  (void *)__entry->addr, __entry->addr,
		  __print_hex_str(__get_dynamic_array(old_bytes),
				  __get_dynamic_array_len(old_bytes)),
		  __print_hex_str(__get_dynamic_array(new_bytes), __entry->len),
		  __print_symbolic(__entry->mechanism, TRACE_MECHANISMS { 0, "other" }),
		  (void *)__entry->cause, __get_str(name), __entry->by_pid),
	trace_poke_on, trace_poke_off
);

TRACE_EVENT(lost,
	TP_PROTO(enum textpoke_reason reason, u64 count),
	TP_ARGS(reason, count),
	TP_STRUCT__entry(
		__field(u64, count)
		__field(u32, reason)
	),
	TP_fast_assign(
		__entry->count = count;
		__entry->reason = reason;
	),
	TP_printk("reason=%s count=%llu",
		  __print_symbolic(__entry->reason, TRACE_REASONS { 0, "overflow" }),
		  __entry->count)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE tracepoints
#include <trace/define_trace.h>

// SPDX-License-Identifier: GPL-2.0-only
#include "model/event.h"

#define NAME_IN(names, index) \
	((size_t)(index) < ARRAY_SIZE(names) && (names)[index] ? (names)[index] : "unknown")

const char *mechanism_name(enum textpoke_mechanism mechanism)
{
	static const char *const names[] = {
		[TEXTPOKE_OTHER] = "other",
		[TEXTPOKE_JUMP_LABEL] = "jump_label",
		[TEXTPOKE_STATIC_CALL] = "static_call",
		[TEXTPOKE_FTRACE] = "ftrace",
		[TEXTPOKE_KPROBE] = "kprobe",
		[TEXTPOKE_BPF] = "bpf",
		[TEXTPOKE_MODULE] = "module",
		[TEXTPOKE_RESYNC] = "resync",
		[TEXTPOKE_UNEXPLAINED] = "unexplained",
	};

	return NAME_IN(names, mechanism);
}

const char *action_name(enum textpoke_action action)
{
	static const char *const names[] = {
		[TEXTPOKE_NO_ACTION] = "",
		[TEXTPOKE_ON] = "on",
		[TEXTPOKE_OFF] = "off",
		[TEXTPOKE_UPDATED] = "updated",
		[TEXTPOKE_LOADED] = "loaded",
		[TEXTPOKE_FREED] = "freed",
		[TEXTPOKE_PREPARED] = "prepared",
		[TEXTPOKE_ARMED] = "armed",
		[TEXTPOKE_DISARMED] = "disarmed",
		[TEXTPOKE_OPTIMISED] = "optimised",
		[TEXTPOKE_UNOPTIMISED] = "unoptimised",
		[TEXTPOKE_FOUND] = "found",
		[TEXTPOKE_RESTORED] = "restored",
		[TEXTPOKE_ACCEPTED] = "accepted",
	};

	return NAME_IN(names, action);
}

const char *kind_name(enum region_kind kind)
{
	static const char *const names[] = {
		[REGION_POOL] = "pool",
		[REGION_KERNEL] = "kernel",
		[REGION_MODULE] = "module",
		[REGION_MODULE_INIT] = "module_init",
		[REGION_TRAMPOLINE] = "trampoline",
		[REGION_INSN_SLOT] = "insn_slot",
		[REGION_OPTINSN_SLOT] = "optinsn_slot",
		[REGION_BPF_JIT] = "bpf_jit",
		[REGION_BPF_PROG] = "bpf_prog",
		[REGION_BPF_IMAGE] = "bpf_image",
	};

	return NAME_IN(names, kind);
}

const char *reason_name(u32 reason)
{
	static const char *const names[] = {
		[TEXTPOKE_LOST_OVERFLOW] = "overflow", [TEXTPOKE_LOST_MISSED] = "missed",
		[TEXTPOKE_LOST_DISARMED] = "disarmed", [LOST_NOT_RUNNING] = "not_running",
		[LOST_DISK_FULL] = "disk_full",	       [LOST_DAMAGED] = "damaged",
		[LOST_UNUSABLE] = "unusable",	       [LOST_REMOVED] = "removed",
		[LOST_WRITE_ERROR] = "write_error",    [LOST_EVICTED] = "evicted",
	};

	return NAME_IN(names, reason);
}

size_t event_changes(const struct event *event)
{
	if (event->baseline)
		return 0;
	if (event->type == EVENT_POKES)
		return event->pokes.count;
	return event->type == EVENT_REGION_ADD || event->type == EVENT_REGION_DEL;
}

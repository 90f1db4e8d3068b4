// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <libkmod.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "target/device.h"

static int load_module(void)
{
	struct kmod_ctx *kmod = kmod_new(NULL, NULL);
	struct kmod_module *module = NULL;
	int err;

	if (!kmod)
		return fail_memory();
	kmod_set_log_priority(kmod, 0);
	err = kmod_module_new_from_name(kmod, "textpoke", &module) ?:
		      kmod_module_probe_insert_module(module, 0, NULL, NULL, NULL, NULL);
	kmod_module_unref(module);
	kmod_unref(kmod);
	return err;
}

static int explain_refusal(int err)
{
	if (geteuid())
		return fail(EACCES, "no permission to open %s; run this as root", DEVICE_PATH);
	if (err == EPERM)
		return fail(err,
			    "no permission to open %s, which takes CAP_SYS_ADMIN and "
			    "no confidentiality lockdown; "
			    "'textpoke status' says which is amiss",
			    DEVICE_PATH);
	return fail(err, "cannot open %s: %s; 'textpoke status' says why and what to do",
		    DEVICE_PATH, strerror(err));
}

static int check_abi(int device)
{
	struct textpoke_info info;
	int err = device_info(device, &info);

	if (err || info.abi == TEXTPOKE_ABI)
		return err;
	return fail(EPROTO,
		    "the loaded module (version %.*s) speaks ABI %u and this reader ABI %u; "
		    "install both from one release, then 'rmmod textpoke' and try again",
		    (int)sizeof(info.version), info.version, info.abi, TEXTPOKE_ABI);
}

int device_open(void)
{
	int err, device = open(DEVICE_PATH, O_RDWR | O_CLOEXEC);

	if (device < 0 && errno == ENOENT) {
		err = load_module();
		if (error_code(err) == ENOENT)
			return fail(ENOENT, "the textpoke module is not loaded, nor installed for "
					    "this kernel; 'textpoke status' says what to do");
		if (err)
			return fail(
				error_code(err),
				"the textpoke module is not loaded, and loading it failed: %s; %s",
				error_text(err),
				geteuid() ? "run this as root" :
					    "'textpoke status' says why and what to do");
		device = open(DEVICE_PATH, O_RDWR | O_CLOEXEC);
	}
	if (device < 0)
		return explain_refusal(errno);
	err = check_abi(device);
	if (err)
		close(device);
	return err ?: device;
}

static int ask(int device, unsigned long request, void *answer, const char *what)
{
	return ioctl(device, request, answer) ? fail_errno("cannot get %s from the module", what) :
						0;
}

int device_info(int device, struct textpoke_info *info)
{
	return ask(device, TEXTPOKE_IOC_INFO, info, "its state");
}

int device_barrier(int device, struct textpoke_barrier *barrier)
{
	return ask(device, TEXTPOKE_IOC_BARRIER, barrier, "a barrier");
}

int device_clocks(int device, struct textpoke_clocks *clocks)
{
	return ask(device, TEXTPOKE_IOC_CLOCKS, clocks, "the time");
}

int device_ranges(int device, struct ranges *ranges)
{
	struct textpoke_ranges request = { .count = 512 };
	u32 room;
	int err;

	*ranges = (struct ranges){ 0 };
	do {
		room = request.count * 2;
		free(ranges->items);
		ranges->items = calloc(room, sizeof(*ranges->items));
		if (!ranges->items)
			return fail_memory();
		request = (struct textpoke_ranges){ (uintptr_t)ranges->items, room, 0 };
		err = ask(device, TEXTPOKE_IOC_RANGES, &request, "the executable ranges");
	} while (!err && request.count > room);
	ranges->count = err ? 0 : request.count;
	return err;
}

int device_is_blind(int device)
{
	struct textpoke_info info;

	return device_info(device, &info) ?: !!(info.flags & TEXTPOKE_INFO_BLIND);
}

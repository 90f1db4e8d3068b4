// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <libkmod.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "target/abi.h"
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

	if (err)
		return err;
	if (info.abi != TEXTPOKE_ABI)
		return fail(
			EPROTO,
			"the loaded module (version %.*s) speaks ABI %u and this reader ABI %u; "
			"install both from one release, then 'rmmod textpoke' and try again",
			(int)sizeof(info.version), info.version, info.abi, TEXTPOKE_ABI);
	if (info.revision < TEXTPOKE_REVISION)
		return fail(
			EPROTO,
			"the loaded module (version %.*s) is older than this reader (version " TEXTPOKE_VERSION
			"); end all that use it, and load the new one: " RELOAD_STEPS,
			(int)sizeof(info.version), info.version);
	return 0;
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
	if (ioctl(device, request, answer))
		return fail_errno("cannot get %s from the module", what);
	return 0;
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
	struct textpoke_range *items = NULL;
	u32 room;
	int err;

	do {
		free(items);
		if (request.count > TEXTPOKE_MAX_RANGES)
			return fail(E2BIG,
				    "the code lies in more than %u pieces, which is the limit",
				    TEXTPOKE_MAX_RANGES);
		room = MIN(request.count + request.count / 8 + 512, TEXTPOKE_MAX_RANGES);
		items = calloc(room, sizeof(*items));
		if (!items)
			return fail_memory();
		request = (struct textpoke_ranges){ (uintptr_t)items, room, 0 };
		err = ask(device, TEXTPOKE_IOC_RANGES, &request, "the executable ranges");
	} while (!err && request.count > room);
	for (u32 i = 0; !err && i < request.count; i++)
		err = abi_range(&items[i], ranges);
	free(items);
	return err;
}

int device_post(int device, const struct textpoke_message *message)
{
	if (ioctl(device, TEXTPOKE_IOC_POST, message))
		return fail_errno("cannot send a message through the module");
	return 0;
}

static int try_symbols(int device, const struct code_range *text, u32 room, symbol_sink *sink,
		       void *context)
{
	char *packed = malloc(room);
	struct textpoke_symbols request = {
		.text.region = { text->addr, text->size, TEXTPOKE_KIND_MODULE, 0 },
		.packed = (uintptr_t)packed,
		.size = room,
	};
	int err;

	if (!packed)
		return fail_memory();
	memcpy(request.text.name, text->name, sizeof(text->name));
	err = ask(device, TEXTPOKE_IOC_SYMBOLS, &request, "a module's symbols") ?:
		      abi_symbols(packed, request.size, text->name, sink, context);
	free(packed);
	return err;
}

int device_symbols(int device, const struct code_range *text, symbol_sink *sink, void *context)
{
	u32 room = 16 << 10;
	int err;

	do {
		err = try_symbols(device, text, room, sink, context);
		room *= 4;
	} while (error_code(err) == ENOBUFS && room <= TEXTPOKE_MAX_SYMBOLS);
	return error_code(err) == ENOENT ? 0 : err;
}

int device_is_blind(int device)
{
	struct textpoke_info info;

	return device_info(device, &info) ?: !!(info.flags & TEXTPOKE_INFO_BLIND);
}

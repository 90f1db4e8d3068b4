// SPDX-License-Identifier: GPL-2.0-only
/* For LD_PRELOAD: makes the module seem to speak the next version of the protocol. */
#include <sys/syscall.h>
#include <unistd.h>

#include "textpoke_uapi.h"

int ioctl(int fd, unsigned long request, void *argument)
{
	int result = syscall(SYS_ioctl, fd, request, argument);

	if (!result && request == TEXTPOKE_IOC_INFO)
		((struct textpoke_info *)argument)->abi++;
	return result;
}

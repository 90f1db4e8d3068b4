// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "journal/io.h"

int write_all_at(int fd, const void *bytes, size_t len, off_t offset)
{
	for (size_t done = 0; done < len;) {
		const u8 *rest = (const u8 *)bytes + done;
		ssize_t part;

		if (offset == AT_POSITION)
			part = write(fd, rest, len - done);
		else
			part = pwrite(fd, rest, len - done, offset + (off_t)done);
		if (part >= 0)
			done += part;
		else if (errno != EINTR)
			return fail_plain();
	}
	return 0;
}

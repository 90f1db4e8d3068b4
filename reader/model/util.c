// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/util.h"

void hex_format(char *hex, size_t room, const u8 *bytes, size_t len)
{
	*hex = '\0';
	for (size_t i = 0; i < len && 2 * i + 2 < room; i++)
		snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
}

size_t hex_parse(u8 *bytes, size_t room, const char *hex)
{
	size_t len = MIN(strlen(hex) / 2, room);

	for (size_t i = 0; i < len; i++)
		bytes[i] = strtoul((char[]){ hex[2 * i], hex[2 * i + 1], '\0' }, NULL, 16);
	return len;
}

int vector_grow(void *items, size_t *room, size_t wanted, size_t item_size)
{
	size_t count = MAX(wanted, *room * 2);
	void *grown;

	memcpy(&grown, items, sizeof(grown));
	grown = reallocarray(grown, count, item_size);
	if (!grown)
		return fail_memory();
	memcpy(items, &grown, sizeof(grown));
	*room = count;
	return 0;
}

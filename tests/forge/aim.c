// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: aim FILE TIME ADDRESS...
 *
 * Moves the first samples after TIME, in seconds, to the addresses, since a timer
 * seldom hits a few instructions.  FILE is a perf.data of one event, in the kernel.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "forge/reading.h"

/* Each CPU's samples come in a run of their own, so the file's order is not that of time. */
static const u8 *first_after(const struct reading *reading, u64 time_offset, u64 time)
{
	const u8 *first = NULL;

	vector_for_each(item, &reading->items) {
		u64 stamp =
			item->type == PERF_RECORD_SAMPLE ? word(item->bytes + time_offset, 8) : 0;

		if (stamp > time && (!first || stamp < word(first + time_offset, 8)))
			first = item->bytes;
	}
	return first;
}

int main(int argc, char **argv)
{
	struct reading reading;
	u64 time, sample_type, ip;
	FILE *file;

	if (argc < 4)
		errx(2, "usage: aim FILE TIME ADDRESS...");
	time = (u64)(strtod(argv[2], NULL) * 1e9);
	reading_open(&reading, argv[1]);
	file = fopen(argv[1], "r+");
	if (!file)
		err(2, "%s", argv[1]);
	/* After the header come perhaps an id, then the address, the task and the time. */
	sample_type = word(reading.file + word(reading.file + 24, 8) + 24, 8);
	ip = sample_type & PERF_SAMPLE_IDENTIFIER ? 16 : 8;
	for (int i = 3; i < argc; i++) {
		const u8 *sample = first_after(&reading, ip + 16, time);
		u64 addr = strtoull(argv[i], NULL, 16);

		if (!sample)
			errx(1, "cannot move %d samples after %s", argc - 3, argv[2]);
		time = word(sample + ip + 16, 8);
		if (fseek(file, sample + ip - reading.file, SEEK_SET) ||
		    !fwrite(&addr, sizeof(addr), 1, file))
			err(2, "%s", argv[1]);
	}
	reading_close(&reading);
	if (fclose(file))
		err(2, "%s", argv[1]);
	return 0;
}

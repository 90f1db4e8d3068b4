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

int main(int argc, char **argv)
{
	struct reading reading;
	u64 time, sample_type, ip;
	int next = 3;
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
	vector_for_each(item, &reading.items) {
		u64 addr;

		if (next == argc || item->type != PERF_RECORD_SAMPLE ||
		    word(item->bytes + ip + 16, 8) <= time)
			continue;
		addr = strtoull(argv[next++], NULL, 16);
		if (fseek(file, item->bytes + ip - reading.file, SEEK_SET) ||
		    !fwrite(&addr, sizeof(addr), 1, file))
			err(2, "%s", argv[1]);
	}
	reading_close(&reading);
	if (fclose(file) || next < argc)
		errx(1, "cannot move %d samples after %s", argc - 3, argv[2]);
	return 0;
}

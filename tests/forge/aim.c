// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: aim FILE TIME ADDRESS
 *
 * Moves to ADDRESS the first sample that is later than TIME, in seconds.  A timer
 * seldom hits a few instructions.  FILE is a perf.data of one event, in the kernel.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "forge/reading.h"

int main(int argc, char **argv)
{
	struct reading reading;
	u64 time, addr, ip;
	FILE *file;

	if (argc != 4)
		errx(2, "usage: aim FILE TIME ADDRESS");
	time = (u64)(strtod(argv[2], NULL) * 1e9);
	addr = strtoull(argv[3], NULL, 0);
	reading_open(&reading, argv[1]);
	/* After the header come perhaps an id, then the address, the task and the time. */
	ip = word(reading.file + word(reading.file + 24, 8) + 24, 8) & PERF_SAMPLE_IDENTIFIER ? 16 :
												8;
	vector_for_each(item, &reading.items) {
		if (item->type != PERF_RECORD_SAMPLE || word(item->bytes + ip + 16, 8) <= time)
			continue;
		file = fopen(argv[1], "r+");
		if (!file || fseek(file, item->bytes + ip - reading.file, SEEK_SET) ||
		    !fwrite(&addr, sizeof(addr), 1, file) || fclose(file))
			err(2, "%s", argv[1]);
		reading_close(&reading);
		return 0;
	}
	errx(1, "no sample is later than %s", argv[2]);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: preserved BEFORE AFTER
 *
 * Succeeds if a merge only added to the perf.data BEFORE, or trimmed its maps.
 */
#include <err.h>

#include "forge/reading.h"

int main(int argc, char **argv)
{
	struct reading before, after;

	if (argc != 3)
		errx(2, "usage: preserved BEFORE AFTER");
	reading_open(&before, argv[1]);
	reading_open(&after, argv[2]);
	assert_preserved(&before, &after);
	reading_close(&before);
	reading_close(&after);
	return 0;
}

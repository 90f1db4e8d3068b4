// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: zstd-pipe pack|unpack <IN >OUT
 *
 * Compresses at the journal's level, or decompresses, for guests have no zstd.
 */
#include <zstd.h>

#include "tool.h"

static char from[1 << 17], to[1 << 18];

static size_t check(size_t result)
{
	if (ZSTD_isError(result))
		errx(2, "%s", ZSTD_getErrorName(result));
	return result;
}

int main(int argc, char **argv)
{
	bool pack = argc > 1 && !strcmp(argv[1], "pack");
	ZSTD_DCtx *context = must_have(ZSTD_createDCtx());
	size_t size;

	while ((size = fread(from, 1, sizeof(from), stdin))) {
		ZSTD_inBuffer in = { .src = from, .size = size };

		if (pack)
			fwrite(to, 1, check(ZSTD_compress(to, sizeof(to), from, size, 1)), stdout);
		while (!pack && in.pos < in.size) {
			ZSTD_outBuffer out = { .dst = to, .size = sizeof(to) };

			check(ZSTD_decompressStream(context, &out, &in));
			fwrite(to, 1, out.pos, stdout);
		}
	}
	ZSTD_freeDCtx(context);
	return 0;
}

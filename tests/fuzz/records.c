// SPDX-License-Identifier: GPL-2.0-only
/*
 * The input is a run of the device's records, which go through a whole recorder.
 * It must outlive them, leave a journal that reads, and resync to the truth.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fake/fake.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void check(int status)
{
	if (status >= 0)
		return;
	warnx("%s", error_text(status));
	abort();
}

static void check_none(const char *complaint)
{
	check(complaint ? fail(EINVAL, "%s", complaint) : 0);
}

/* Returns how much of the input it took. */
static size_t send_one(struct fake *fake, const u8 *data, size_t size)
{
	struct textpoke_record header, *record;

	/* Sizes are cut down, so that most records are plausible and some are not. */
	memcpy(&header, data, sizeof(header));
	header.body_size %= 1024;
	header.size = MIN(sizeof(header) + header.size % 1024, size) & ~7U;
	header.header_size =
		header.header_size & 0x8000 ? header.header_size % 256 : sizeof(header);

	/* On the heap by itself, where reading past its end is noticed. */
	record = malloc(header.size);
	if (!record)
		abort();
	memcpy(record, data, header.size);
	*record = header;
	fake_send(fake, record);
	return header.size;
}

static void check_journal(const struct fake *fake, const char *path)
{
	struct replay *replay;
	const struct state *state;

	check(replay_open(&replay, path, NULL, STATE_MEMORY | STATE_SYMBOLS));
	check(replay_advance(replay, REPLAY_END));
	state = replay_state(replay);
	check_none(journal_warning(replay_journal(replay)));
	check_none(state->in_gap ? "the gap is open" : fake_compare(fake, state));
	replay_close(replay);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char path[64];
	struct recorder_options options = { .path = path, .stacks = true };
	struct recorder *recorder;
	struct tally tally;
	struct fake fake;

	snprintf(path, sizeof(path), "/tmp/textpoke-fuzz.%d.journal", getpid());
	unlink(path);
	fake_open(&fake, 1);
	check(recorder_open(&recorder, &fake.target, &options));
	for (size_t taken; size >= sizeof(struct textpoke_record); data += taken, size -= taken) {
		taken = send_one(&fake, data, size);
		if (data[offsetof(struct textpoke_record, reserved)] & 1)
			fake_run(&fake, recorder, NSEC_PER_SEC);
	}
	fake_lose(&fake);
	check(recorder_close(recorder, &tally));
	check_journal(&fake, path);
	fake_close(&fake);
	unlink(path);
	return 0;
}

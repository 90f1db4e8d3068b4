// SPDX-License-Identifier: GPL-2.0-only
/*
 * An input is a perf recording.  If it opens, a fixed history is merged into it,
 * whatever its time and origin, and the result must open in turn.
 */
#include <elf.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "export/perfdata/merge.h"
#include "journal/io.h"
#include "journal/writer.h"

#define TEXT UINT64_C(0xffffffff81000000)
#define OOL  UINT64_C(0xffffffffc0000000)

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static const u8 code[256] = "\x0f\x1f\x44\x00\x00 some code";
static const struct poke pokes[] = {
	{ TEXT, sizeof(code), NULL, code },
	{ OOL, sizeof(code), NULL, code },
	{ OOL + 0x1000, sizeof(code), NULL, code },
	{ TEXT, 5, code, code + 6 },
};
static const struct symbol function = { OOL + 0x40, "function", 't' };

#define REGION(type_, addr, kind) \
	.type = EVENT_REGION_##type_, .region = { addr, sizeof(code), REGION_##kind, 0, "name" }
#define POKE(i) .type = EVENT_POKES, .pokes = { 1, &pokes[i] }

static const struct event history[] = {
	{ REGION(ADD, TEXT, KERNEL), .baseline = true },
	{ REGION(ADD, OOL, MODULE), .baseline = true },
	{ .type = EVENT_SYMBOLS, .symbols = { "name", 1, &function }, .baseline = true },
	{ POKE(0), .baseline = true },
	{ POKE(1), .baseline = true },
	{ POKE(3) },
	{ REGION(ADD, OOL + 0x1000, BPF_PROG) },
	{ POKE(2) },
	{ REGION(DEL, OOL, MODULE) },
	{ REGION(ADD, OOL, TRAMPOLINE) },
	{ REGION(DEL, OOL + 0x1000, BPF_PROG) },
};

/* Spreads the history over the time of the recording. */
static struct replay *replay_during(const struct merge *merge)
{
	const struct recording *recording = merge->recording;
	static const struct identity identity = { .machine = EM_X86_64,
						  .page_size = 4096,
						  .stext = TEXT };
	u64 pace = (recording->last - recording->first) / ARRAY_SIZE(history);
	struct replay *replay;
	struct writer *writer;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/fuzzed-%d.journal", getenv("TMPDIR") ?: "/tmp", getpid());
	if (writer_open(&writer, path, &identity))
		abort();
	for (size_t i = 0; i < ARRAY_SIZE(history); i++) {
		struct event event = history[i];

		event.time = recording->first + pace * i;
		if (writer_put(writer, &event))
			abort();
	}
	if (writer_close(writer) || replay_open(&replay, path, NULL, merge_state(merge)))
		abort();
	unlink(path);
	return replay;
}

static FILE *memory_file(void)
{
	FILE *file = fdopen(memfd_create("perf.data", 0), "w+");

	if (!file)
		abort();
	return file;
}

static void write_both_forms(const struct additions *additions)
{
	char path[PATH_MAX], draft[PATH_MAX];
	struct recording *result = NULL;
	FILE *stream = memory_file();
	int err;

	output_stream(additions, fileno(stream), "a stream");
	fclose(stream);

	snprintf(path, sizeof(path), "%s/fuzzed.data", getenv("TMPDIR") ?: "/tmp");
	if (output_draft(additions, path, true, draft))
		abort();
	/* A header may well point at bytes that a merge has to change. */
	err = recording_open(&result, draft);
	if ((err || !result->is_merged) && additions->recording->is_pipe) {
		fprintf(stderr, "the result is not a merged recording: %s\n", error_text(err));
		abort();
	}
	recording_close(result);
	unlink(draft);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct textpoke_clocks clocks = {};
	struct timeline timeline = { .last = UINT64_MAX, .clocks = { &clocks, 1, 1 } };
	FILE *file = memory_file();
	struct merge merge = {};
	struct replay *replay;

	if (write_all(fileno(file), data, size))
		abort();
	if (recording_adopt(&merge.recording, file, "the input"))
		return 0;
	/* Half of all inputs get the code of one instant. */
	if (size & 8)
		merge.at = merge.recording->first / 2 + merge.recording->last / 2;
	replay = replay_during(&merge);
	merge_check(merge.recording, replay_identity(replay), &timeline);
	if (!merge_plan(&merge, replay, &timeline))
		write_both_forms(&merge.additions);
	merge_free(&merge);
	replay_close(replay);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/* Whatever the history and the recording, perf must see the code as it was at each sample. */
#include <dirent.h>
#include <stdlib.h>

#include "export/perfdata/merge.h"
#include "forge/merging.h"
#include "journal/writer.h"

#define QUIET (10 * NSEC_PER_MSEC) /* less than the pause between operations */

struct trial {
	u64 seed, first, last;
	unsigned int share; /* in a hundred, of the operations that the kernel reports itself */
	struct forge_options options;
	size_t pokes; /* that change something, in the recording's time */
};

static void forge_own_event(struct forge *forge, const struct event *event)
{
	if (event->mechanism == TEXTPOKE_MODULE)
		return;
	if (event->type == EVENT_REGION_ADD || event->type == EVENT_REGION_DEL)
		forge_ksymbol(forge, event->time + (event->type == EVENT_REGION_ADD ? 5000 : -500),
			      &event->region, event->type == EVENT_REGION_DEL);
	for (size_t i = 0; event->type == EVENT_POKES && i < event->pokes.count; i++)
		if (event->pokes.items[i].old)
			forge_poke(forge, event->time + (event->op % 2 ? 300 : -300),
				   &event->pokes.items[i]);
}

static void forge_start(struct forge *forge, const struct state *state)
{
	regions_for_each(region, state->regions) {
		if (region->kind == REGION_MODULE)
			forge_module(forge, region->addr, region->size, region->name);
		if (region->kind == REGION_BPF_PROG)
			forge_ksymbol(forge, 0, region, false);
	}
}

/* A sample follows each operation.  Now and then one comes a round late, as from another CPU. */
static void forge_trial(struct trial *trial, const char *path)
{
	struct replay *replay = replay_at(trial->first);
	struct forge *forge = forge_open(path, &trial->options, 1 << 20);
	u64 seed = trial->seed, op = 0, time = trial->first;
	const struct event *event;
	bool reported = false;

	trial->pokes = 0;
	forge_start(forge, replay_state(replay));
	forge_sample(forge, time, SYNTH_TEXT);
	while (replay_next(replay, &event) > 0 && event->time <= trial->last) {
		if (event->op != op) {
			if (random_below(&seed, 5) == 0)
				forge_round(forge);
			if (op)
				forge_sample(forge, time + QUIET, SYNTH_TEXT);
			if (trial->options.aux_type && random_below(&seed, 5) == 0)
				forge_aux(forge, 8 * random_below(&seed, 30000));
			reported = random_below(&seed, 100) < trial->share;
		}
		op = event->op;
		time = event->time;
		if (reported)
			forge_own_event(forge, event);
		if (event->type == EVENT_POKES && event->pokes.items[0].old &&
		    event->mechanism != TEXTPOKE_MODULE)
			trial->pokes += event->pokes.count;
	}
	forge_sample(forge, trial->last, SYNTH_TEXT);
	forge_close(forge);
	replay_close(replay);
}

/* Moves @time on until no operation is under way. */
static u64 quiet_time(u64 time)
{
	struct replay *replay = replay_at(time);
	const struct event *event;

	do
		ck_assert_int_gt(replay_next(replay, &event), 0);
	while (time = event->time,
	       replay_peek(replay, &event) > 0 && event->time < time + 2 * QUIET);
	replay_close(replay);
	return time + QUIET;
}

static struct trial start_trial(u64 seed)
{
	struct trial trial = { .seed = seed, .options = plain_recording() };
	struct timeline timeline = {};
	u64 third;

	assert_ok(synth_write(&(struct synth_options){ .seed = seed, .sites = 8000 }, "journal",
			      NULL));
	assert_ok(timeline_read(&timeline, "journal", NULL));
	third = (timeline.last - timeline.first) / 3;
	trial.first = quiet_time(timeline.first + random_below(&seed, third));
	trial.last = quiet_time(timeline.first + 2 * third);
	timeline_free(&timeline);
	return trial;
}

/* Of modules, kcore holds what was there at the start; of the kernel, what came a second later. */
static void assert_views(const struct reading *reading, u64 first)
{
	struct replay *kcore = replay_at(first), *truth = replay_at(0);
	struct replay *late = replay_at(quiet_time(first + NSEC_PER_SEC));
	u8 text[1 << 17];

	assert_ok(memory_write(
		replay_state(kcore)->memory, SYNTH_TEXT, text,
		memory_read(replay_state(late)->memory, SYNTH_TEXT, text, sizeof(text))));
	view_replay(reading, replay_state(kcore), check_sample, truth);
	replay_close(kcore);
	replay_close(late);
	replay_close(truth);
}

static size_t count_kernel_changes(const struct reading *reading)
{
	size_t count = 0;

	vector_for_each(item, &reading->items) {
		const struct poke_record *poke = (const void *)item->bytes;
		const u8 *old = item->bytes + sizeof(*poke);

		count += item->type == PERF_RECORD_TEXT_POKE && poke->old_len &&
			 poke->addr < SYNTH_MODULES &&
			 memcmp(old, old + poke->old_len, poke->old_len) != 0;
	}
	return count;
}

START_TEST(perf_sees_the_code_of_each_moment)
{
	struct trial trial = start_trial(_i + 1);
	struct reading before, after, again;

	trial.share = (unsigned int[]){ 0, 50, 100 }[_i % 3];
	trial.options.pipe = _i & 1;
	trial.options.two_events = _i & 2;
	trial.options.aux_type = _i & 4 ? AUXTRACE_INTEL_PT : 0;
	forge_trial(&trial, "in");
	assert_ok(merge_files("in", "out"));
	reading_open(&before, "in");
	reading_open(&after, "out");
	assert_preserved(&before, &after);
	assert_views(&after, trial.first);
	ck_assert_uint_gt(trial.pokes, 100);
	ck_assert_uint_eq(count_kernel_changes(&after), trial.pokes);

	assert_ok(merge_files("out", "again"));
	reading_open(&again, "again");
	expect(again.size == after.size && !memcmp(again.file, after.file, after.size),
	       "a second merge changed something");
	reading_close(&before);
	reading_close(&after);
	reading_close(&again);
}
END_TEST

/* Whatever the kernel's own events and an earlier merge say, and even for a time outside it. */
START_TEST(perf_sees_the_code_of_one_instant)
{
	struct trial trial = start_trial(_i + 100);
	struct reading before, after;
	struct replay *kcore, *truth;
	u64 seed = _i, at;

	trial.share = (unsigned int[]){ 0, 50, 100 }[_i % 3];
	trial.options.two_events = _i & 1;
	forge_trial(&trial, "in");
	if (_i % 4 == 1)
		assert_ok(merge_files("in", "in"));
	if (_i % 4 == 2)
		assert_ok(merge_files_at("in", "in", quiet_time(trial.first)));
	at = quiet_time(SYNTH_START + random_below(&seed, trial.last - SYNTH_START) / 4 * 5);
	assert_ok(merge_files_at("in", "out", at));

	reading_open(&before, "in");
	reading_open(&after, "out");
	assert_preserved(&before, &after);
	kcore = replay_at(trial.first);
	truth = replay_at(at);
	view_replay(&after, replay_state(kcore), check_instant, truth);
	replay_close(kcore);
	replay_close(truth);
	reading_close(&before);
	reading_close(&after);
}
END_TEST

/* What a merge added to "in", with its rounds. */
static u64 hash_additions(void)
{
	struct reading before, after;
	size_t next = 0;
	u64 hash = 0;

	assert_ok(merge_files("in", "out"));
	reading_open(&before, "in");
	reading_open(&after, "out");
	assert_preserved(&before, &after);
	vector_for_each(item, &after.items) {
		const struct item *old = &before.items.items[next];
		bool is_old = next < before.items.count && old->size == item->size &&
			      !memcmp(old->bytes, item->bytes, old->size);

		next += is_old;
		if (!is_old || item->type == RECORD_FINISHED_ROUND)
			hash = XXH64(item->bytes, item->size, hash);
	}
	reading_close(&before);
	reading_close(&after);
	return hash;
}

START_TEST(compression_makes_no_difference)
{
	struct trial trial = start_trial(_i + 50);
	u64 plain;

	trial.share = 50;
	trial.options.two_events = true;
	trial.options.pipe = _i & 2;
	forge_trial(&trial, "in");
	plain = hash_additions();
	trial.options.compressed = _i & 1 ? RECORD_COMPRESSED2 : RECORD_COMPRESSED;
	forge_trial(&trial, "in");
	ck_assert_uint_eq(hash_additions(), plain);
}
END_TEST

struct retimer {
	struct writer *writer;
	u64 first, pace;
};

static int retime(const struct event *event, void *context)
{
	const struct retimer *retimer = context;
	struct event moved = *event;

	moved.time = retimer->first + (event->baseline ? 0 : (event->seq - 1000) * retimer->pace);
	return writer_put(retimer->writer, &moved);
}

/* A journal of the recording's own kernel, with some hundred events spread over its time. */
static void write_journal_for(const char *path)
{
	struct synth_options options = { .seed = 7, .sites = 3000 };
	struct recording *recording;
	struct identity identity;
	struct retimer retimer;

	assert_ok(recording_open(&recording, path));
	synth_identity(&options, &identity);
	memcpy(identity.release, recording->origin.release, sizeof(identity.release));
	memcpy(identity.hostname, recording->origin.hostname, sizeof(identity.hostname));
	memcpy(identity.build_id, recording->origin.build_id, sizeof(identity.build_id));
	identity.stext = recording->origin.text;
	retimer.first = recording->first;
	retimer.pace = (recording->last - recording->first) / 100;
	assert_ok(writer_open(&retimer.writer, "journal", &identity));
	assert_ok(synth_run(&options, retime, &retimer));
	assert_ok(writer_put(retimer.writer, &(struct event){ .type = EVENT_MARK,
							      .seq = 1 << 20,
							      .time = recording->last + 1 }));
	assert_ok(writer_close(retimer.writer));
	recording_close(recording);
}

/* The number that a shell command prints. */
static u64 ask(const char *format, const char *path)
{
	char command[PATH_MAX + 256], answer[64] = "";
	FILE *pipe;

	snprintf(command, sizeof(command), format, path);
	pipe = popen(command, "r"); /* NOLINT(cert-env33-c) */
	ck_assert(pipe && fgets(answer, sizeof(answer), pipe));
	ck_assert_msg(!pclose(pipe), "%s failed", command);
	return strtoull(answer, NULL, 10);
}

#define SAMPLES "perf script -f --no-itrace -F tid,time,ip -i '%s' >text 2>errors && cksum <text"
#define POKES                                                                           \
	"perf script -f --no-itrace --show-text-poke-events -i '%s' >text 2>errors && " \
	"! grep -i 'out of order' errors && grep -c TEXT_POKE text"

static struct dirent **public_files;

static const char *public_dir(void)
{
	return getenv("TEXTPOKE_PERF_DATA") ?: source_path("../shared/perf-data");
}

START_TEST(stock_perf_reads_a_public_recording)
{
	struct reading before, after;
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", public_dir(), public_files[_i]->d_name);
	write_journal_for(path);
	assert_ok(merge_files(path, "out"));
	reading_open(&before, path);
	reading_open(&after, "out");
	assert_preserved(&before, &after);
	ck_assert_uint_gt(count_kernel_changes(&after), 100);
	ck_assert_uint_eq(ask(SAMPLES, "out"), ask(SAMPLES, path));
	ck_assert_uint_eq(ask(POKES, "out"), reading_count(&after, PERF_RECORD_TEXT_POKE));
	reading_close(&before);
	reading_close(&after);
}
END_TEST

static int is_recording(const struct dirent *entry)
{
	return !strncmp(entry->d_name, "perf.data", 9);
}

UNIT_SUITE(merge_histories)
{
	int count = scandir(public_dir(), &public_files, is_recording, alphasort);

	tcase_add_loop_test(tests, perf_sees_the_code_of_each_moment, 0, 24);
	tcase_add_loop_test(tests, perf_sees_the_code_of_one_instant, 0, 12);
	tcase_add_loop_test(tests, compression_makes_no_difference, 0, 4);
	if (count > 0)
		tcase_add_loop_test(tests, stock_perf_reads_a_public_recording, 0, count);
	else
		puts("ok - merging other people's recordings # skip TEXTPOKE_PERF_DATA names none");
}

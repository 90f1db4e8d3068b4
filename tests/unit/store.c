// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "journal/directory.h"
#include "journal/replay.h"
#include "synth/synth.h"
#include "trace.h"
#include "unit.h"

#define DIR   "var/lib/history"
#define DRAFT DIR "/textpoke.draft"
#define HOUR  (3600 * NSEC_PER_SEC)

static struct store *store;
static struct store_limits limits = { .size = 64 << 10 };
static segment_names names;

/* The code is one counter, and change N takes it from N - 1 to N at time N. */
static u64 counter;

static int start(u64 boot)
{
	struct poke poke = { SYNTH_TEXT, sizeof(counter), NULL, (u8 *)&counter };
	struct event event = { .seq = counter, .time = counter, .pokes = { 1, &poke } };
	struct identity identity;
	struct state first;
	int status = state_init(&first, STATE_MEMORY) ?: state_apply(&first, &event);

	synth_identity(&(struct synth_options){ .seed = boot }, &identity);
	if (!status)
		status = store_open(&store, DIR, &identity, &limits) ?: store_begin(store, &first);
	state_free(&first);
	return status;
}

static int put_change(void)
{
	u64 old = counter++;
	struct poke poke = { SYNTH_TEXT, sizeof(counter), (u8 *)&old, (u8 *)&counter };

	return writer_put(
		store_writer(store),
		&(struct event){ .seq = counter, .time = counter, .pokes = { 1, &poke } });
}

static int change(void)
{
	return put_change() ?: writer_flush(store_writer(store), false) ?: store_maintain(store);
}

static u64 segments(void)
{
	assert_ok(directory_list(DIR, &names));
	return names.count;
}

static u64 newest_segment(void)
{
	size_t count = segments();

	expect(count, "there is no segment");
	return names.items[count - 1].number;
}

static const char *segment_path(size_t i)
{
	static char path[PATH_MAX];

	expect(i < segments(), "there is no segment %zu", i);
	return directory_path(DIR, &names.items[i], path);
}

static void change_until_segment(u64 number)
{
	while (newest_segment() < number)
		assert_ok(change());
}

static u64 directory_size(void)
{
	struct stat st;
	glob_t found;
	u64 size = 0;

	expect(!glob(DIR "/*", 0, NULL, &found), "no files");
	for (size_t i = 0; i < found.gl_pathc; i++)
		size += stat(found.gl_pathv[i], &st) ? 0 : st.st_size;
	globfree(&found);
	return size;
}

static u64 counter_in(struct replay *replay)
{
	u64 value = 0;

	memory_read(replay_state(replay)->memory, SYNTH_TEXT, &value, sizeof(value));
	return value;
}

/* Steps to the end, where each change must follow from the last.  Returns the number of losses. */
static int follow(struct replay *replay)
{
	const struct event *event;
	int status, losses = 0;

	while ((status = replay_peek(replay, &event)) > 0) {
		expect(event->baseline || event->type != EVENT_POKES ||
			       event->seq == counter_in(replay) + 1,
		       "change %" PRIu64 " follows %" PRIu64, event->seq, counter_in(replay));
		losses += event->type == EVENT_LOST;
		assert_ok(replay_next(replay, &event));
	}
	assert_ok(status);
	return losses;
}

static u64 last_counter(const char *boot, int losses)
{
	struct replay *replay;
	u64 value;

	assert_ok(replay_open(&replay, DIR, boot, STATE_MEMORY));
	ck_assert_int_eq(follow(replay), losses);
	value = counter_in(replay);
	replay_close(replay);
	return value;
}

START_TEST(what_is_kept_fits_the_cap_and_replays)
{
	struct stat st;

	ck_assert_int_eq(start(1), 0);
	while (counter < 5000) {
		assert_ok(change());
		expect(directory_size() <= limits.size, "over the cap at %" PRIu64, counter);
		expect(counter < 1000 || directory_size() > limits.size / 2, "too little is kept");
	}
	ck_assert_uint_gt(newest_segment(), 2 * segments());
	ck_assert_uint_eq(last_counter(NULL, 0), counter);
	ck_assert(!stat(DIR, &st) && (st.st_mode & 0777) == 0700);
	assert_ok(store_close(store));
}

START_TEST(restarts_go_on_with_the_history_and_do_not_crowd_it_out)
{
	assert_ok(start(1));
	assert_ok(change());
	for (int round = 0; round < 100; round++) {
		assert_ok(store_close(store));
		counter = 99;
		ck_assert_int_eq(start(1), 1);
	}
	ck_assert_uint_eq(newest_segment(), 1);
	counter = 1;
	change_until_segment(2);
	ck_assert(!unlink(segment_path(0)));
	ck_assert_uint_eq(last_counter(NULL, 0), counter);
	assert_ok(store_close(store));
}

START_TEST(a_second_daemon_is_refused)
{
	struct store *first;

	assert_ok(start(1));
	first = store;
	assert_fails(start(1), "another daemon");
	assert_ok(store_close(first));
	assert_ok(start(1));
	assert_ok(store_close(store));
}

START_TEST(a_cap_that_cannot_work_is_refused)
{
	assert_ok(start(1));
	assert_ok(store_close(store));
	limits.size = 1000;
	assert_fails(start(2), "allow at least 1 MB");
	ck_assert_uint_eq(segments(), 1);
	ck_assert(access(DRAFT, F_OK));
	assert_ok(store_close(store));
}

START_TEST(an_open_gap_outlives_the_segment_that_began_it)
{
	struct event lost = { .type = EVENT_LOST, .lost.reason = TEXTPOKE_LOST_DISARMED };
	struct timeline timeline;

	assert_ok(start(1));
	assert_ok(writer_put(store_writer(store), &lost));
	change_until_segment(8);
	ck_assert_uint_gt(names.items[0].number, 1);
	assert_ok(timeline_read(&timeline, DIR, NULL));
	ck_assert_ptr_nonnull(timeline_gap(&timeline, counter));
	ck_assert_uint_eq(timeline_gap(&timeline, counter)->reason, TEXTPOKE_LOST_DISARMED);
	timeline_free(&timeline);
	assert_ok(store_close(store));
}

START_TEST(a_reader_follows_rotation_and_outlives_pruning)
{
	struct replay *replay;

	assert_ok(start(1));
	assert_ok(replay_open(&replay, DIR, NULL, STATE_MEMORY));
	while (counter < 1000) {
		assert_ok(change());
		expect(!follow(replay) && counter_in(replay) == counter, "behind at %" PRIu64,
		       counter);
	}
	ck_assert_ptr_null(journal_warning(replay_journal(replay)));
	change_until_segment(newest_segment() + 8);
	ck_assert(journal_is_growing(replay_journal(replay)));
	ck_assert_int_eq(follow(replay), 1);
	ck_assert_uint_eq(counter_in(replay), counter);
	ck_assert(!replay_state(replay)->in_gap);
	ck_assert_ptr_nonnull(strstr(journal_warning(replay_journal(replay)), "is missing"));
	assert_ok(store_close(store));
	ck_assert(!journal_is_growing(replay_journal(replay)));
	replay_close(replay);
}

START_TEST(a_ruined_segment_costs_itself_alone)
{
	assert_ok(start(1));
	change_until_segment(3);
	assert_ok(change());
	ck_assert(!truncate(segment_path(1), _i ? 10 : 5000));
	ck_assert_uint_eq(last_counter(NULL, 1), counter);
	assert_ok(store_close(store));
}

static void set_age(size_t segment, s64 hours)
{
	struct timespec then = { time(NULL) - hours * 3600, 0 };

	ck_assert(
		!utimensat(AT_FDCWD, segment_path(segment), (struct timespec[]){ then, then }, 0));
}

/* Neither their ids nor the wall clock put these in order. */
START_TEST(boots_are_picked_as_in_journalctl)
{
	static const u64 boots[] = { 0xc, 0xa, 0xb };
	struct journal *journal;

	for (size_t i = 0; i < ARRAY_SIZE(boots); i++) {
		counter = 100 * (i + 1);
		ck_assert_int_eq(start(boots[i]), 0);
		assert_ok(store_close(store));
		set_age(i, (s64)i);
	}
	ck_assert_uint_eq(last_counter(NULL, 0), 300);
	ck_assert_uint_eq(last_counter("0", 0), 300);
	ck_assert_uint_eq(last_counter("-1", 0), 200);
	ck_assert_uint_eq(last_counter("1", 0), 100);
	ck_assert_uint_eq(last_counter("b007000000000000000000000000000c", 0), 100);
	ck_assert_uint_eq(last_counter("B0070000-0000-0000-0000-00000000000A+1", 0), 300);
	assert_fails(journal_open(&journal, DIR, "-3"), "-2  b007000000000000000000000000000c");
	assert_fails(journal_open(&journal, DIR, "4"), "has no boot '4'");
	assert_fails(journal_open(&journal, DIR, "last"), "'last' is not a boot");
}

START_TEST(old_segments_go_and_other_files_stay)
{
	for (u64 boot = 1; boot <= 3; boot++) {
		assert_ok(start(boot));
		assert_ok(store_close(store));
	}
	save_file(DIR "/0-notes.journal", "mine", 4);
	save_file(DIR "/draft", "mine", 4);
	set_age(0, 25);
	set_age(1, 23);
	set_age(2, -100);
	limits.age = 24 * HOUR;
	assert_ok(start(4));
	ck_assert_uint_eq(segments(), 3);
	ck_assert_uint_eq(names.items[0].number, 2);
	ck_assert(!access(DIR "/0-notes.journal", F_OK));
	ck_assert(!access(DIR "/draft", F_OK));
	assert_ok(store_close(store));
}

START_TEST(a_full_disk_leaves_no_partial_segment)
{
	assert_ok(start(1));
	assert_ok(change());
	limit_file_size(400);
	assert_fails(store_begin(store, NULL), "cannot write");
	assert_fails(change(), "cannot write");
	limit_file_size(RLIM_INFINITY);
	ck_assert_uint_eq(segments(), 1);
	ck_assert(access(DRAFT, F_OK));
	counter--;
	change_until_segment(3);
	ck_assert_uint_eq(last_counter(NULL, 0), counter);
	assert_ok(store_close(store));
}

/* The current segment is removed, or a block of it is damaged. */
START_TEST(rotation_never_hides_harm_to_the_history)
{
	int err = 0, fd;

	assert_ok(start(1));
	change_until_segment(2);
	assert_ok(change());
	fd = open(segment_path(1), O_WRONLY | O_CLOEXEC);
	if (_i)
		ck_assert(pwrite(fd, "harm", 4, writer_size(store_writer(store)) - 4) == 4);
	else
		ck_assert(!unlink(segment_path(1)));
	close(fd);
	while (!err && counter < 1000)
		err = change();
	ck_assert_int_eq(error_code(err), ESTALE);
	ck_assert_int_eq(store_begin(store, NULL), 1);
	assert_ok(store_close(store));
}

/* Half the rounds end at a random moment after the first change, and half at any moment. */
static void run_until_killed(volatile u64 *flushed, u64 *seed)
{
	int ready[2], status;
	char byte;
	pid_t child;

	ck_assert(!pipe(ready));
	child = fork();
	if (!child) {
		if (start(1) >= 0 && !change() && !close(ready[1]))
			while (!change())
				*flushed = counter;
		_exit(EXIT_FAILURE);
	}
	close(ready[1]);
	if (!counter || random_below(seed, 2))
		ck_assert_int_eq(read(ready[0], &byte, 1), 0);
	close(ready[0]);
	usleep(random_below(seed, 5000));
	ck_assert(child > 0 && !kill(child, SIGKILL) && waitpid(child, &status, 0) == child);
	ck_assert(WIFSIGNALED(status));
}

START_TEST(kill_9_loses_nothing_that_was_flushed)
{
	volatile u64 *flushed =
		mmap(NULL, sizeof(u64), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	u64 seed = 1;

	for (int round = 0; round < 100; round++) {
		run_until_killed(flushed, &seed);
		counter = last_counter(NULL, 0);
		ck_assert_uint_ge(counter, *flushed);
	}
	ck_assert_uint_gt(newest_segment(), 1);
}

/* What was not synced may come back as anything; the synced baseline does not. */
START_TEST(a_power_cut_costs_only_the_tail)
{
	u64 synced;
	size_t size;
	u8 *bytes;

	assert_ok(start(1));
	while (counter < 10)
		assert_ok(change());
	synced = writer_size(store_writer(store));
	while (counter < 20)
		assert_ok(change());
	assert_ok(store_close(store));
	bytes = load_file(segment_path(0), &size);
	memset(bytes + synced, 0, size - synced);
	save_file(segment_path(0), bytes, size);
	free(bytes);
	ck_assert_uint_eq(last_counter(NULL, 0), 10);
	counter = 10;
	ck_assert_int_eq(start(1), 1);
	assert_ok(change());
	ck_assert_uint_eq(last_counter(NULL, 0), 11);
	assert_ok(store_close(store));
}

static long resident_pages(void)
{
	FILE *file = fopen("/proc/self/statm", "re");
	char line[128], *rest;

	expect(file && fgets(line, sizeof(line), file), "no statm");
	fclose(file);
	strtol(line, &rest, 10);
	return strtol(rest, NULL, 10);
}

/* Ten flips a second, flushed four times a second. */
START_TEST(a_week_of_flips_stays_under_the_cap_in_constant_memory)
{
	const u64 day = 24 * 3600 * 10;
	long after_a_day = 0;

	limits.size = 16 << 20;
	assert_ok(start(1));
	while (counter < 7 * day) {
		assert_ok(counter % 5 == 1 || counter % 5 == 4 ? change() : put_change());
		if (counter % 1000)
			continue;
		expect(directory_size() <= limits.size, "over the cap at %" PRIu64, counter);
		if (counter == day)
			after_a_day = resident_pages();
	}
	ck_assert_int_le(resident_pages(), after_a_day + 64);
	ck_assert_uint_eq(last_counter(NULL, 0), counter);
	assert_ok(store_close(store));
}

UNIT_SUITE(store)
{
	tcase_add_test(tests, what_is_kept_fits_the_cap_and_replays);
	tcase_add_test(tests, restarts_go_on_with_the_history_and_do_not_crowd_it_out);
	tcase_add_test(tests, a_second_daemon_is_refused);
	tcase_add_test(tests, a_cap_that_cannot_work_is_refused);
	tcase_add_test(tests, an_open_gap_outlives_the_segment_that_began_it);
	tcase_add_test(tests, a_reader_follows_rotation_and_outlives_pruning);
	tcase_add_loop_test(tests, a_ruined_segment_costs_itself_alone, 0, 2);
	tcase_add_test(tests, boots_are_picked_as_in_journalctl);
	tcase_add_test(tests, old_segments_go_and_other_files_stay);
	tcase_add_test(tests, a_full_disk_leaves_no_partial_segment);
	tcase_add_loop_test(tests, rotation_never_hides_harm_to_the_history, 0, 2);
	tcase_add_test(tests, kill_9_loses_nothing_that_was_flushed);
	tcase_add_test(tests, a_power_cut_costs_only_the_tail);
	tcase_add_test(tests, a_week_of_flips_stays_under_the_cap_in_constant_memory);
}

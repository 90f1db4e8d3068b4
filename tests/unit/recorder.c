// SPDX-License-Identifier: GPL-2.0-only
/* The whole recorder, on a fake kernel. */
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>
#include <xxhash.h>

#include "fake/fake.h"
#include "record/request.h"
#include "trace.h"
#include "unit.h"

#define HISTORY "history"
#define SECOND	NSEC_PER_SEC
#define CALM	(200 * SECOND) /* longer than any delay before a retry */

static struct fake fake;
static struct recorder *recorder;
static struct store_limits limits = { .size = 64 << 20 };
static struct tally tally;
static u64 verify_interval;

/* What the observer was told. */
static unsigned int troubles, losses[32];

static int count_loss(const struct event *event, void *)
{
	if (event->type == EVENT_LOST)
		losses[event->lost.reason]++;
	return 0;
}

static void count_trouble(int err, void *)
{
	troubles += !!err;
}

static int try_start(const struct store_limits *directory)
{
	struct recorder_options options = {
		.path = HISTORY,
		.limits = directory,
		.verify_interval = verify_interval,
		.observer = { .event = count_loss, .trouble = count_trouble },
	};

	return recorder_open(&recorder, &fake.target, &options);
}

static void start(u64 seed)
{
	fake_open(&fake, seed);
	assert_ok(try_start(&limits));
}

static void run(u64 duration)
{
	fake_run(&fake, recorder, duration);
}

static void change(unsigned int count)
{
	while (count--)
		fake_change(&fake);
}

static int stop(void)
{
	int err = recorder_close(recorder, &tally);

	fake_unsubscribe(&fake);
	return err;
}

static void restart(unsigned int changes_meanwhile)
{
	stop();
	change(changes_meanwhile);
	assert_ok(try_start(&limits));
}

/* Lasts until the next call. */
static const char *last_segment(void)
{
	static glob_t found;

	globfree(&found);
	return glob(HISTORY "/*.journal", 0, NULL, &found) ? NULL :
							     found.gl_pathv[found.gl_pathc - 1];
}

static void fill_disk(u64 room)
{
	struct stat st = {};

	if (last_segment())
		stat(last_segment(), &st);
	limit_file_size(st.st_size + room);
}

static void free_disk(void)
{
	limit_file_size(RLIM_INFINITY);
}

static void remove_history(void)
{
	while (last_segment())
		unlink(last_segment());
}

static struct replay *replay_to(u64 time)
{
	struct replay *replay;

	assert_ok(replay_open(&replay, HISTORY, NULL, STATE_MEMORY | STATE_SYMBOLS));
	assert_ok(replay_advance(replay, time));
	return replay;
}

static void expect_true_history(void)
{
	struct replay *replay = replay_to(REPLAY_END);
	const char *difference = fake_compare(&fake, replay_state(replay));

	expect(!replay_state(replay)->in_gap, "the gap is open");
	expect(!difference, "history and kernel differ in %s", difference);
	replay_close(replay);
}

/* What the history holds. */
struct census {
	u64 kept, lost, losses[32], actions[TEXTPOKE_ACTIONS];
};

static int count_event(const struct event *event, void *context)
{
	struct census *census = context;

	census->kept += event_changes_seen(event);
	if (event->type == EVENT_LOST) {
		census->lost += event->lost.count;
		census->losses[event->lost.reason]++;
	} else if (event->type == EVENT_POKES && event->mechanism == TEXTPOKE_UNEXPLAINED) {
		census->actions[event->action]++;
	}
	return 0;
}

static struct census take_census(void)
{
	struct census census = {};
	struct replay *replay = replay_to(0);

	assert_ok(replay_observe(replay, REPLAY_END, count_event, &census));
	replay_close(replay);
	return census;
}

/* The kernel's own text at one time. */
struct moment {
	u64 time, hash;
};

static u64 hash_text(const struct memory *memory)
{
	u8 text[FAKE_TEXT_SIZE] = {};

	memory_read(memory, FAKE_TEXT, text, sizeof(text));
	return XXH3_64bits(text, sizeof(text));
}

/* Returns whether the history claims to know. */
static bool expect_true_or_unknown(const struct timeline *timeline, const struct moment *moment)
{
	struct replay *replay;

	if (moment->time < timeline->first || timeline_gap(timeline, moment->time))
		return false;
	replay = replay_to(moment->time);
	expect(hash_text(replay_state(replay)->memory) == moment->hash, "a silent gap at %" PRIu64,
	       moment->time);
	replay_close(replay);
	return true;
}

static void send_unusable_record(void)
{
	struct textpoke_region region = { FAKE_TEXT, 1, TEXTPOKE_KINDS + 3, 0 };

	fake_report(&fake, (struct textpoke_record){ .type = TEXTPOKE_REGION_ADD }, &region,
		    sizeof(region), "");
}

static void do_mischief(u64 *seed)
{
	switch (random_below(seed, 14)) {
	case 0:
		return change(2 * FAKE_ROOM);
	case 1:
		return fake_lose(&fake);
	case 2:
		return send_unusable_record();
	case 3:
		return fill_disk(random_below(seed, 2000));
	case 4:
	case 5:
		fake.unreadable = false;
		return free_disk();
	case 6:
		return random_below(seed, 3) ? (void)0 : remove_history();
	case 7:
		fake.unreadable = false;
		return restart(random_below(seed, 20));
	case 8:
		fake.unreadable = true;
		return;
	default:
		fake.busy = random_below(seed, 2);
	}
}

START_TEST(it_outlives_any_run_of_mishaps_and_marks_each_gap)
{
	struct moment moments[60];
	struct timeline timeline;
	unsigned int known = 0;
	u64 seed = _i;

	start(seed);
	for (size_t i = 0; i < ARRAY_SIZE(moments); i++) {
		if (i < ARRAY_SIZE(moments) - 5) {
			do_mischief(&seed);
		} else {
			fake.busy = fake.unreadable = false;
			free_disk();
			run(CALM);
		}
		change(1 + random_below(&seed, 8));
		moments[i] = (struct moment){ fake.time, hash_text(fake.memory) };
		if (random_below(&seed, 4))
			run(random_below(&seed, 8 * SECOND));
	}
	run(SECOND);
	ck_assert_int_eq(recorder_trouble(recorder), 0);
	expect_true_history();

	assert_ok(timeline_read(&timeline, HISTORY, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(moments); i++)
		known += expect_true_or_unknown(&timeline, &moments[i]);
	ck_assert_uint_ge(known, 4);
}

START_TEST(an_unusable_record_is_a_gap_and_no_end)
{
	start(1);
	send_unusable_record();
	change(5);
	run(SECOND);
	ck_assert_uint_eq(take_census().losses[LOST_UNUSABLE], 1);
	expect_true_history();
}

/* Whole blocks are written before the flush that fails, and must not count as lost. */
START_TEST(a_full_disk_is_told_once_and_counted_exactly)
{
	static struct textpoke_site sites[3 * 4096];
	u64 seed = _i, extra = 0;
	struct census census;

	start(seed);
	for (size_t i = 0; i < ARRAY_SIZE(sites); i++) {
		sites[i] = (struct textpoke_site){ .addr = random_next(&seed) >> 1, .len = 7 };
		memcpy(sites[i].new_bytes, &(u64){ random_next(&seed) }, TEXTPOKE_SITE_MAX);
	}
	fill_disk((u64)_i * 200000);
	for (int round = 0; round < 20; round++) {
		for (int i = 0; i < 3; i++, extra += ARRAY_SIZE(sites) - 1)
			fake_report(&fake, (struct textpoke_record){ .type = TEXTPOKE_SITES },
				    sites, sizeof(sites), "");
		run(10 * SECOND);
	}
	free_disk();
	run(CALM);
	assert_ok(stop());

	census = take_census();
	ck_assert_uint_gt(census.lost, 0);
	ck_assert_uint_eq(census.kept + census.lost, fake.changes + extra);
	ck_assert(tally.kept == census.kept && tally.lost == census.lost);
	ck_assert_uint_eq(losses[LOST_DISK_FULL], census.losses[LOST_DISK_FULL]);
	expect_true_history();
}

START_TEST(started_on_a_full_disk_it_says_so_once_and_waits)
{
	fake_open(&fake, 1);
	fill_disk(100);
	assert_ok(try_start(&limits));
	run(600 * SECOND);
	free_disk();
	assert_fails(recorder_trouble(recorder), "cannot write " HISTORY);
	ck_assert_uint_eq(troubles, 1);
	ck_assert_uint_le(fake.surveys, 20);

	run(CALM);
	ck_assert_int_eq(recorder_trouble(recorder), 0);
	expect_true_history();
}

START_TEST(a_single_file_outlives_a_full_disk_too)
{
	struct stat st;
	int err;

	fake_open(&fake, 1);
	assert_ok(try_start(NULL));
	ck_assert(!stat(HISTORY, &st));
	limit_file_size(st.st_size);
	change(10);
	run(5 * SECOND);
	if (_i)
		free_disk();
	err = stop();
	free_disk();
	if (!_i) {
		assert_fails(err, "cannot write");
		return;
	}
	assert_ok(err);
	ck_assert_uint_eq(take_census().losses[LOST_DISK_FULL], 1);
	expect_true_history();
}

START_TEST(a_history_that_goes_just_before_a_loss_is_begun_again)
{
	start(1);
	if (_i)
		ck_assert(!truncate(last_segment(), 0));
	else
		remove_history();
	change(2 * FAKE_ROOM);
	run(10 * SECOND);
	ck_assert_uint_eq(take_census().losses[LOST_REMOVED], 1);
	expect_true_history();
}

START_TEST(a_journal_that_is_cut_short_is_begun_again_at_the_next_change)
{
	fake_open(&fake, 1);
	assert_ok(try_start(_i ? &limits : NULL));
	ck_assert(!truncate(_i ? last_segment() : HISTORY, 0));
	change(1);
	run(10 * SECOND);
	ck_assert_uint_eq(take_census().losses[LOST_REMOVED], 1);
	expect_true_history();
}

START_TEST(filters_that_are_freed_during_a_resync_leave_no_region)
{
	struct replay *replay;
	size_t live = 0, recorded = 0;

	start(_i);
	for (unsigned int i = 0; i < FAKE_FILTERS; i++) {
		fake_toggle_filter(&fake, i);
		run(SECOND);
	}
	fake.busy = true;
	for (int i = 0; i < 10; i++) {
		fake_lose(&fake);
		run(SECOND);
	}
	replay = replay_to(REPLAY_END);
	for (unsigned int i = 0; i < FAKE_FILTERS; i++)
		live += fake.filters[i];
	regions_for_each(region, replay_state(replay)->regions)
		recorded += region->kind == REGION_BPF_JIT;
	ck_assert_uint_lt(live, FAKE_FILTERS);
	ck_assert_uint_eq(recorded, live);
}

START_TEST(another_build_of_a_module_in_the_same_place_gets_its_own_symbols)
{
	start(1);
	fake_toggle_module(&fake, 0);
	assert_ok(stop());
	fake_toggle_module(&fake, 0);
	fake_toggle_module(&fake, 0);
	assert_ok(try_start(&limits));
	expect_true_history();
}

static int let_recorder_run(void *)
{
	run(SECOND);
	return 0;
}

/* As the command does it.  Returns how many findings it saw. */
static size_t ask(int asks, u64 wrong_digest)
{
	struct request request = { .asks = asks };
	struct replay *replay = replay_to(REPLAY_END);
	struct verdict verdict;
	size_t count;

	assert_ok(verify(&fake.target, replay, let_recorder_run, NULL, &verdict));
	count = verdict.findings.count;
	request.digest = verdict_digest(&verdict) + wrong_digest;
	if (asks)
		assert_ok(request_make(&fake.target, HISTORY, &request, replay, let_recorder_run,
				       NULL));
	verdict_free(&verdict);
	replay_close(replay);
	return count;
}

static void expect_findings(size_t count)
{
	struct timeline timeline;

	ck_assert_uint_eq(ask(ASKS_NOTHING, 0), count);
	assert_ok(timeline_read(&timeline, HISTORY, NULL));
	ck_assert_uint_eq(timeline.verified.unexplained, count);
	timeline_free(&timeline);
}

START_TEST(a_finding_outlasts_restarts_losses_rotation_and_eviction)
{
	char first[PATH_MAX];

	limits.size = 128 << 10;
	start(_i);
	snprintf(first, sizeof(first), "%s", last_segment());
	fake_invert(&fake, FAKE_SPARE);
	fake_toggle_foreign(&fake);
	ck_assert_uint_eq(ask(ASKS_TO_VERIFY, 0), 2);
	ck_assert_uint_eq(take_census().actions[TEXTPOKE_FOUND], 2);

	restart(10);
	expect_findings(2);
	change(2 * FAKE_ROOM);
	expect_findings(2);
	while (!access(first, F_OK)) {
		change(10);
		run(SECOND);
	}
	restart(0);
	expect_findings(2);
	expect_true_history();

	fake_invert(&fake, FAKE_SPARE);
	fake_toggle_foreign(&fake);
	ck_assert_uint_eq(ask(ASKS_TO_VERIFY, 0), 0);
	expect_findings(0);
	ck_assert_uint_eq(take_census().actions[TEXTPOKE_RESTORED], 1);
}

START_TEST(only_the_findings_that_were_seen_are_accepted)
{
	start(1);
	fake_invert(&fake, FAKE_SPARE);
	ask(ASKS_TO_ACCEPT, 1);
	expect_findings(1);
	ask(ASKS_TO_ACCEPT, 0);
	restart(5);
	expect_findings(0);
	ck_assert_uint_eq(take_census().actions[TEXTPOKE_ACCEPTED], 1);

	/* What was accepted is the good value now. */
	fake_invert(&fake, FAKE_SPARE);
	ck_assert_uint_eq(ask(ASKS_NOTHING, 0), 1);
}

START_TEST(a_second_stray_write_does_not_make_the_first_good)
{
	u8 byte;

	start(1);
	memory_read(fake.memory, FAKE_SPARE, &byte, 1);
	for (u8 wrong = 0x80; wrong < 0x83; wrong++) {
		memory_patch(fake.memory, FAKE_SPARE, &wrong, 1);
		ck_assert_uint_eq(ask(ASKS_TO_VERIFY, 0), 1);
	}
	memory_patch(fake.memory, FAKE_SPARE, &byte, 1);
	ck_assert_uint_eq(ask(ASKS_TO_VERIFY, 0), 0);
}

START_TEST(a_finding_goes_with_its_module)
{
	start(1);
	fake_toggle_module(&fake, 0);
	fake_invert(&fake, fake_module_text(0));
	ck_assert_uint_eq(ask(ASKS_TO_VERIFY, 0), 1);
	fake_toggle_module(&fake, 0);
	fake_toggle_module(&fake, 0);
	run(SECOND);
	expect_findings(0);
}

START_TEST(a_finding_goes_when_the_kernel_writes_its_bytes_anew)
{
	struct textpoke_record header = { .type = TEXTPOKE_SITES,
					  .mechanism = _i ? TEXTPOKE_KPROBE : TEXTPOKE_JUMP_LABEL };
	struct textpoke_site site = { .addr = FAKE_SPARE, .len = 1, .new_bytes = { 0xcc } };

	start(1);
	fake_invert(&fake, FAKE_SPARE);
	ck_assert_uint_eq(ask(ASKS_TO_VERIFY, 0), 1);
	memory_read(fake.memory, site.addr, site.old_bytes, site.len);
	memory_patch(fake.memory, site.addr, site.new_bytes, site.len);
	fake_report(&fake, header, &site, sizeof(site), "");
	run(SECOND);
	/* A kprobe will put the wrong byte back. */
	expect_findings(_i);
}

START_TEST(a_finding_outlasts_a_resync_that_forgets_whose_code_it_is)
{
	start(1);
	fake_toggle_filter(&fake, 0);
	fake_invert(&fake, FAKE_POOL);
	ck_assert_uint_eq(ask(ASKS_TO_VERIFY, 0), 1);
	assert_ok(stop());
	fake_invert(&fake, FAKE_POOL + 64);
	assert_ok(try_start(&limits));
	expect_findings(1);
}

START_TEST(a_finding_that_was_mended_while_nobody_recorded_ends)
{
	start(1);
	fake_invert(&fake, FAKE_SPARE);
	ck_assert_uint_eq(ask(ASKS_TO_VERIFY, 0), 1);
	assert_ok(stop());
	fake_invert(&fake, FAKE_SPARE);
	assert_ok(try_start(&limits));
	run(SECOND);
	expect_findings(0);
}

START_TEST(a_finding_outlasts_the_removal_of_the_history)
{
	start(1);
	fake_invert(&fake, FAKE_SPARE);
	ck_assert_uint_eq(ask(ASKS_TO_VERIFY, 0), 1);
	remove_history();
	change(1);
	run(SECOND);
	expect_findings(1);
}

START_TEST(damage_is_no_finding)
{
	struct verdict verdict;
	struct stat st;
	int fd;

	verify_interval = 60 * SECOND;
	start(1);
	fd = open(last_segment(), O_WRONLY | O_CLOEXEC);
	ck_assert(fd >= 0 && !fstat(fd, &st));
	for (int i = 0; i < 2; i++) {
		change(10);
		run(SECOND);
	}
	ck_assert_int_eq(pwrite(fd, "damage", 6, st.st_size + 50), 6);
	assert_fails(verify(&fake.target, replay_to(0), let_recorder_run, NULL, &verdict),
		     "damaged");
	run(130 * SECOND);
	expect_findings(0);
	expect_true_history();
}

START_TEST(the_daemon_verifies_at_intervals_and_before_it_ends)
{
	verify_interval = 60 * SECOND;
	start(_i);
	fake.busy = true;
	fake_invert(&fake, FAKE_SPARE);
	run(70 * SECOND);
	expect_findings(1);
	fake_invert(&fake, FAKE_SPARE + 100);
	restart(5);
	expect_findings(2);
}

START_TEST(seeing_no_kernel_code_is_a_failure)
{
	struct verdict verdict;

	start(1);
	fake.hides_code = true;
	assert_fails(verify(&fake.target, replay_to(0), let_recorder_run, NULL, &verdict),
		     "none of the kernel's own code");
	assert_ok(stop());
	assert_fails(try_start(&limits), "none of the kernel's own code");
}

UNIT_SUITE(recorder)
{
	tcase_add_loop_test(tests, it_outlives_any_run_of_mishaps_and_marks_each_gap, 0, 40);
	tcase_add_test(tests, an_unusable_record_is_a_gap_and_no_end);
	tcase_add_loop_test(tests, a_full_disk_is_told_once_and_counted_exactly, 0, 4);
	tcase_add_test(tests, started_on_a_full_disk_it_says_so_once_and_waits);
	tcase_add_loop_test(tests, a_single_file_outlives_a_full_disk_too, 0, 2);
	tcase_add_loop_test(tests, a_history_that_goes_just_before_a_loss_is_begun_again, 0, 2);
	tcase_add_loop_test(tests, filters_that_are_freed_during_a_resync_leave_no_region, 0, 4);
	tcase_add_test(tests, another_build_of_a_module_in_the_same_place_gets_its_own_symbols);
	tcase_add_loop_test(tests, a_finding_outlasts_restarts_losses_rotation_and_eviction, 0, 3);
	tcase_add_test(tests, only_the_findings_that_were_seen_are_accepted);
	tcase_add_test(tests, a_second_stray_write_does_not_make_the_first_good);
	tcase_add_test(tests, a_finding_goes_with_its_module);
	tcase_add_loop_test(tests, a_finding_goes_when_the_kernel_writes_its_bytes_anew, 0, 2);
	tcase_add_test(tests, a_finding_outlasts_a_resync_that_forgets_whose_code_it_is);
	tcase_add_test(tests, a_finding_that_was_mended_while_nobody_recorded_ends);
	tcase_add_test(tests, a_finding_outlasts_the_removal_of_the_history);
	tcase_add_test(tests, damage_is_no_finding);
	tcase_add_loop_test(tests, a_journal_that_is_cut_short_is_begun_again_at_the_next_change, 0,
			    2);
	tcase_add_loop_test(tests, the_daemon_verifies_at_intervals_and_before_it_ends, 0, 4);
	tcase_add_test(tests, seeing_no_kernel_code_is_a_failure);
}

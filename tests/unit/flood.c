// SPDX-License-Identifier: GPL-2.0-only
/* The daemon's directory under classic filters, which any user can load. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "journal/directory.h"
#include "journal/forecast.h"
#include "journal/replay.h"
#include "machine.h"
#include "trace.h"
#include "unit.h"

#define BOOT	"b007000000000000000000000000000a"
#define CAP	(UINT64_C(1) << 20)
#define PROGRAM (MACHINE_POOL + 0x400)
#define FAR	(MACHINE_POOL + 0x1000000)

static struct machine machine = { .limits.size = CAP, .text_size = 32 << 10, .time = SYNTH_START };
static segment_names names;
static u64 flips;

static void boot(void)
{
	machine_boot(&machine, BOOT, SYNTH_BOOT_TIME);
}

static void flip(void)
{
	machine.time += NSEC_PER_MSEC;
	machine_flip(&machine, flips++ % MACHINE_FUNCTIONS);
	machine_flush(&machine);
}

static void flood(u64 bytes)
{
	for (u64 done = 0; done < bytes; done += CAP / 64) {
		machine_flood(&machine, CAP / 64);
		expect(machine_disk_size() <= machine.limits.size, "over the cap");
	}
}

static struct replay *replay_to(u64 time)
{
	struct replay *replay;

	assert_ok(replay_open(&replay, MACHINE_DIR, NULL, STATE_MEMORY | STATE_SYMBOLS));
	assert_ok(replay_advance(replay, time));
	return replay;
}

/* All of it, but for what @found says that it does not know. */
static void assert_same_code(const struct state *found, const struct state *truth)
{
	const u8 *page;

	for (u64 addr = 0; (page = memory_next_page(truth->memory, &addr)); addr += MEMORY_PAGE) {
		const u8 *other = memory_page(found->memory, addr);

		if (other && !memcmp(page, other, MEMORY_PAGE))
			continue;
		for (u32 i = 0; i < MEMORY_PAGE; i++)
			expect((other && page[i] == other[i]) ||
				       state_is_thinned_at(found, addr + i),
			       "0x%" PRIx64 " differs", addr + i);
	}
	regions_for_each(region, found->regions)
		expect(regions_get(truth->regions, region), "%s is stale", region->name);
	if (!found->thinned)
		ck_assert_uint_eq(regions_count(found->regions), regions_count(truth->regions));
}

static bool is_thinned_at(u64 time, const struct state *truth)
{
	struct replay *replay = replay_to(time);
	bool thinned = replay_state(replay)->thinned;

	assert_same_code(replay_state(replay), truth);
	replay_close(replay);
	return thinned;
}

/* Steps on, for at most @limit events.  Returns how many flips there were, each once and in turn.
 */
static u64 count_flips(struct replay *replay, u64 limit)
{
	const struct event *event;
	u64 count = 0, last = 0;
	int status;

	while (limit-- && (status = replay_next(replay, &event))) {
		assert_ok(status);
		expect(event->type != EVENT_LOST, "a loss at %" PRIu64, event->time);
		if (event->mechanism != TEXTPOKE_JUMP_LABEL)
			continue;
		expect(event->seq > last, "a flip comes twice");
		last = event->seq;
		count++;
	}
	return count;
}

static u64 flips_kept(void)
{
	struct replay *replay = replay_to(0);
	u64 count = count_flips(replay, UINT64_MAX);

	assert_same_code(replay_state(replay), &machine.kernel);
	ck_assert_pstr_eq(journal_warning(replay_journal(replay)), NULL);
	replay_close(replay);
	return count;
}

static const char *segment(size_t i)
{
	static char path[PATH_MAX];

	assert_ok(directory_list(MACHINE_DIR, &names));
	expect(i < names.count, "there is no segment %zu", i);
	return directory_path(MACHINE_DIR, &names.items[i], path);
}

/* With a small baseline, and with the largest that the cap allows. */
START_TEST(ten_caps_of_filters_cost_no_other_change)
{
	struct state before, amid;
	struct eviction gone;

	machine.text_size = _i ? CAP / 4 - 2 * MEMORY_PAGE : 32 << 10;
	boot();
	machine_load(&machine, MACHINE_POOL, 512, NULL);
	flip();
	assert_ok(state_copy(&before, &machine.kernel));
	for (int round = 0; round < 10; round++) {
		flood(CAP);
		flip();
		if (round == 3)
			machine_load(&machine, PROGRAM, 512, "bpf_prog_mine");
		if (round == 4)
			machine_unload(&machine, MACHINE_POOL, 512);
		if (round == 5)
			assert_ok(state_copy(&amid, &machine.kernel));
	}
	ck_assert_uint_eq(flips_kept(), flips);
	ck_assert(!is_thinned_at(before.time, &before));
	ck_assert(is_thinned_at(amid.time, &amid));
	ck_assert(!is_thinned_at(REPLAY_END, &machine.kernel));
	ck_assert(store_take_eviction(machine.store, &gone));
	ck_assert(!gone.history && gone.filters > 9 * CAP);
	ck_assert(!store_take_eviction(machine.store, &gone));
	segment(0);
	ck_assert_uint_le(names.count, 16);
	state_free(&before);
	state_free(&amid);
	machine_free(&machine);
}

/* It is full, and the next segment is about to go. */
START_TEST(a_flood_pushes_nothing_out_of_a_full_directory)
{
	struct eviction gone;
	u64 period = 0, kept;

	boot();
	while (!store_take_eviction(machine.store, &gone))
		flip();
	ck_assert(gone.history && !gone.filters);
	for (; !store_take_eviction(machine.store, &gone); period++)
		flip();
	for (u64 i = 0; i < period * 3 / 4; i++)
		flip();
	kept = flips_kept();
	ck_assert_uint_lt(kept, flips);
	flood(4 * CAP);
	ck_assert_uint_eq(flips_kept(), kept);
	machine_free(&machine);
}

START_TEST(thinned_segments_go_with_the_baseline_that_they_need)
{
	struct replay *replay;

	boot();
	flood(3 * CAP);
	assert_fails(replay_open(&replay, segment(1), NULL, 0) ?: replay_advance(replay, 0),
		     "only continues the segment before it");
	replay_close(replay);
	while (flips < 15000) {
		flip();
		expect(flips % 100 || machine_disk_size() <= CAP, "over the cap");
	}
	ck_assert_uint_gt(flips_kept(), 4000);
	ck_assert_uint_lt(flips_kept(), flips);
	machine_free(&machine);
}

/* As after a crash in the midst of pruning, or a careless rm. */
START_TEST(a_thinned_segment_without_its_baseline_is_passed_over)
{
	boot();
	flip();
	flood(3 * CAP);
	flip();
	ck_assert(!unlink(segment(0)));
	ck_assert_uint_eq(flips_kept(), 1);
	machine_free(&machine);
}

/* Its segment is thinned and absorbed while it is open, wherever the reader is in it. */
START_TEST(a_slow_reader_misses_nothing_and_sees_nothing_twice)
{
	struct replay *replay;
	u64 seen;

	boot();
	for (int i = 0; i < 20; i++) {
		flip();
		flood(CAP / 64);
	}
	replay = replay_to(0);
	seen = count_flips(replay, 100 * _i);
	for (int i = 0; i < 100; i++) {
		flip();
		flood(CAP / 64);
	}
	ck_assert_uint_eq(seen + count_flips(replay, UINT64_MAX), flips);
	assert_same_code(replay_state(replay), &machine.kernel);
	replay_close(replay);
	machine_free(&machine);
}

START_TEST(a_crash_may_leave_a_segment_beside_the_one_that_absorbed_it)
{
	char path[PATH_MAX];
	size_t size;
	u8 *bytes;

	boot();
	for (int i = 0; i < 100; i++) {
		flip();
		flood(CAP / 64);
	}
	snprintf(path, sizeof(path), "%s", segment(1));
	bytes = load_file(path, &size);
	while (!access(path, F_OK)) {
		flip();
		flood(CAP / 64);
	}
	save_file(path, bytes, size);
	free(bytes);
	ck_assert_uint_eq(flips_kept(), flips);
	flood(CAP);
	flip();
	ck_assert_uint_eq(flips_kept(), flips);
	machine_free(&machine);
}

static void hold_filters(u32 count, u32 size)
{
	for (u64 i = 0; i < count; i++)
		machine_load(&machine, FAR + i * size, size, NULL);
}

/* They come as changes, or unheard and then in one resync. */
START_TEST(live_filters_cannot_fill_a_baseline_and_a_resync_brings_them_back)
{
	const u32 count = 3 * CAP / 4096;

	boot();
	flip();
	machine_load(&machine, PROGRAM, 512, "bpf_prog_mine");
	machine.deaf = _i;
	hold_filters(count, 4096);
	if (_i) {
		machine_lose(&machine, TEXTPOKE_LOST_OVERFLOW, machine.time);
		machine_resync(&machine);
	}
	ck_assert_uint_le(machine_disk_size(), CAP);
	flip();
	ck_assert(is_thinned_at(REPLAY_END, &machine.kernel));
	machine_stop(&machine);
	ck_assert_int_eq(machine_start(&machine), 1);

	for (u64 i = 1; i < count; i++) {
		machine.deaf = true;
		machine_unload(&machine, FAR + i * 4096, 4096);
	}
	machine_lose(&machine, TEXTPOKE_LOST_OVERFLOW, machine.time);
	machine_resync(&machine);
	ck_assert(!is_thinned_at(REPLAY_END, &machine.kernel));
	ck_assert_ptr_nonnull(strstr(segment(0), "/00000001-"));
	machine_free(&machine);
}

START_TEST(live_filters_do_not_keep_the_daemon_from_starting)
{
	boot();
	machine_stop(&machine);
	hold_filters(2 * CAP / 4096, 4096);
	machine.identity.boot_id[0] = 'c';
	ck_assert_int_eq(machine_start(&machine), 0);
	ck_assert_uint_le(machine_disk_size(), CAP / 4);
	ck_assert(is_thinned_at(REPLAY_END, &machine.kernel));
	machine_free(&machine);
}

/* 300,000 are all followed.  Past the limit on regions, other code still finds room. */
START_TEST(any_number_of_live_filters_can_be_read_and_restarted_on)
{
	const u32 count = _i ? REGIONS_MAX + 1000 : 300000;
	struct replay *replay;

	machine.limits.size = UINT64_C(4) << 30;
	boot();
	hold_filters(count, 16);
	machine_load(&machine, PROGRAM, 512, "bpf_prog_mine");
	flip();
	machine_stop(&machine);
	ck_assert_int_eq(machine_start(&machine), 1);
	replay = replay_to(REPLAY_END);
	ck_assert_int_eq(replay_state(replay)->thinned, _i);
	ck_assert_uint_ge(regions_count(replay_state(replay)->regions), 300000);
	ck_assert_str_eq(regions_find(replay_state(replay)->regions, PROGRAM + 8)->name,
			 "bpf_prog_mine");
	replay_close(replay);
	machine_free(&machine);
}

/* Its code is spread more widely than replay allows, or another journal was appended to it. */
START_TEST(a_history_that_cannot_be_replayed_is_followed_by_a_new_one)
{
	struct poke poke = { SYNTH_TEXT - (UINT64_C(64) << 30), 1, NULL, (const u8 *)"x" };
	struct event event = { .seq = 1000, .time = machine.time, .pokes = { 1, &poke } };
	size_t size;
	u8 *bytes;
	FILE *file;

	boot();
	for (int i = 0; !_i && i < 33000; i++) {
		poke.addr += 1 << 20;
		assert_ok(store_put(machine.store, &event));
	}
	machine.seq = event.seq;
	machine.time += NSEC_PER_SEC;
	if (_i) {
		machine_stop(&machine);
		bytes = load_file(segment(0), &size);
		file = fopen(segment(0), "ae");
		ck_assert(file && fwrite(bytes, size, 1, file) && !fclose(file));
		free(bytes);
		ck_assert_int_eq(machine_start(&machine), 0);
	} else {
		state_advance(&machine.kernel, machine.seq, machine.time, 0);
		ck_assert_int_eq(store_begin(machine.store, &machine.kernel), 0);
	}
	flip();
	ck_assert(!is_thinned_at(REPLAY_END, &machine.kernel));
	machine_free(&machine);
}

START_TEST(the_forecast_comes_true_and_takes_no_notice_of_filters)
{
	struct forecast forecast, flooded;
	struct timeline timeline;
	u64 shortest = UINT64_MAX;

	assert_fails(forecast_read(".", 0, &forecast), ".limits");
	boot();
	assert_ok(forecast_read(MACHINE_DIR, 0, &forecast));
	ck_assert(forecast.cap == CAP && forecast.lasts == UINT64_MAX);
	while (flips < 1000)
		flip();
	assert_ok(forecast_read(MACHINE_DIR, 0, &forecast));
	ck_assert_uint_eq(forecast.size, machine_disk_size());
	while (flips < 20000) {
		flip();
		if (flips < 10000 || flips % 100)
			continue;
		assert_ok(timeline_read(&timeline, MACHINE_DIR, NULL));
		shortest = MIN(shortest, timeline.last - timeline.first);
		timeline_free(&timeline);
	}
	ck_assert_double_eq_tol((double)forecast.lasts / shortest, 1, 0.1);
	flood(CAP);
	assert_ok(forecast_read(MACHINE_DIR, 0, &flooded));
	ck_assert_uint_ge(flooded.lasts, forecast.lasts * 0.9);
	machine_free(&machine);
}

UNIT_SUITE(flood)
{
	tcase_add_loop_test(tests, ten_caps_of_filters_cost_no_other_change, 0, 2);
	tcase_add_test(tests, a_flood_pushes_nothing_out_of_a_full_directory);
	tcase_add_test(tests, thinned_segments_go_with_the_baseline_that_they_need);
	tcase_add_test(tests, a_thinned_segment_without_its_baseline_is_passed_over);
	tcase_add_loop_test(tests, a_slow_reader_misses_nothing_and_sees_nothing_twice, 0, 6);
	tcase_add_test(tests, a_crash_may_leave_a_segment_beside_the_one_that_absorbed_it);
	tcase_add_loop_test(
		tests, live_filters_cannot_fill_a_baseline_and_a_resync_brings_them_back, 0, 2);
	tcase_add_test(tests, live_filters_do_not_keep_the_daemon_from_starting);
	tcase_add_loop_test(tests, any_number_of_live_filters_can_be_read_and_restarted_on, 0, 2);
	tcase_add_loop_test(tests, a_history_that_cannot_be_replayed_is_followed_by_a_new_one, 0,
			    2);
	tcase_add_test(tests, the_forecast_comes_true_and_takes_no_notice_of_filters);
}

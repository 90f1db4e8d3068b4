// SPDX-License-Identifier: GPL-2.0-only
#include "journal/replay.h"
#include "synth/synth.h"
#include "trace.h"
#include "unit.h"

static void assert_same_state(const struct state *a, const struct state *b)
{
	struct trace first = {}, second = {};

	assert_ok(state_describe(a, trace_add, &first));
	assert_ok(state_describe(b, trace_add, &second));
	trace_assert_equal(&first, &second);
	trace_free(&first);
	trace_free(&second);
}

static void step_to(struct replay *replay, u64 time)
{
	const struct event *event;

	while (replay_peek(replay, &event) > 0 && (event->baseline || event->time <= time))
		assert_ok(replay_next(replay, &event));
}

/* With each choice of parts, through a gap and across segments. */
START_TEST(advancing_equals_stepping)
{
	struct synth_options options = {
		.seed = 3, .sites = 20000, .gap = true, .pause = 10000000
	};
	struct replay *stepped, *advanced, *fresh;
	const struct timeline *timeline;
	u64 seed = _i;

	assert_ok(synth_write(&options, "d", &(struct store_limits){ .size = 1 << 20 }));
	assert_ok(replay_open(&stepped, "d", NULL, _i));
	assert_ok(replay_open(&advanced, "d", NULL, _i));
	assert_ok(replay_timeline(stepped, &timeline));
	ck_assert_uint_eq(timeline->first, SYNTH_START);
	ck_assert_uint_eq(timeline->gaps.count, 1);
	for (u64 time = timeline->first; time < timeline->last + NSEC_PER_SEC;
	     time += random_below(&seed, NSEC_PER_SEC)) {
		step_to(stepped, time);
		assert_ok(replay_advance(advanced, time));
		assert_same_state(replay_state(stepped), replay_state(advanced));
		assert_ok(replay_open(&fresh, "d", NULL, _i));
		assert_ok(replay_advance(fresh, time));
		assert_same_state(replay_state(stepped), replay_state(fresh));
		replay_close(fresh);
	}
	ck_assert_uint_eq(replay_state(stepped)->time, timeline->last);
	replay_close(stepped);
	replay_close(advanced);
}

static void write_events(const struct event *events, size_t count)
{
	struct writer *writer;

	assert_ok(writer_open(&writer, "j", &(struct identity){}));
	for (size_t i = 0; i < count; i++)
		assert_ok(writer_put(writer, &events[i]));
	assert_ok(writer_close(writer));
}

START_TEST(order_is_the_streams_when_time_steps_back)
{
	const struct event events[] = {
		{ .type = EVENT_MARK, .seq = 1, .time = 10 },
		{ .type = EVENT_MARK, .seq = 2, .time = 30 },
		{ .type = EVENT_MARK, .seq = 3, .time = 20 },
		{ .type = EVENT_MARK, .seq = 4, .time = 40 },
	};
	struct replay *replay;

	write_events(events, ARRAY_SIZE(events));
	assert_ok(replay_open(&replay, "j", NULL, 0));
	assert_ok(replay_advance(replay, 25));
	ck_assert_uint_eq(replay_state(replay)->seq, 1);
	assert_ok(replay_advance(replay, 30));
	ck_assert_uint_eq(replay_state(replay)->seq, 3);
	replay_close(replay);
}

/* A suspend of 5000 at 200, and then a step back by 50 at 300. */
START_TEST(wall_times_follow_steps_and_suspends)
{
	const struct event events[] = {
		{ .type = EVENT_CLOCK, .time = 100, .clocks = { .perf = 100, .realtime = 1100 } },
		{ .type = EVENT_CLOCK, .time = 200, .clocks = { .perf = 200, .realtime = 6200 } },
		{ .type = EVENT_CLOCK, .time = 300, .clocks = { .perf = 300, .realtime = 6250 } },
	};
	struct timeline timeline;

	write_events(events, ARRAY_SIZE(events));
	assert_ok(timeline_read(&timeline, "j", NULL));
	ck_assert_uint_eq(timeline_to_realtime(&timeline, 50), 1050);
	ck_assert_uint_eq(timeline_to_realtime(&timeline, 199), 1199);
	ck_assert_uint_eq(timeline_to_realtime(&timeline, 200), 6200);
	ck_assert_uint_eq(timeline_to_realtime(&timeline, 310), 6260);
	ck_assert_uint_eq(timeline_from_realtime(&timeline, 5), 0);
	ck_assert_uint_eq(timeline_from_realtime(&timeline, 1050), 50);
	ck_assert_uint_eq(timeline_from_realtime(&timeline, 1150), 150);
	ck_assert_uint_eq(timeline_from_realtime(&timeline, 3000), 200);
	ck_assert_uint_eq(timeline_from_realtime(&timeline, 6240), 240);
	ck_assert_uint_eq(timeline_from_realtime(&timeline, 6260), 310);
	timeline_free(&timeline);
}

UNIT_SUITE(replay)
{
	tcase_add_loop_test(tests, advancing_equals_stepping, 0,
			    1 + (STATE_MEMORY | STATE_SYMBOLS));
	tcase_add_test(tests, order_is_the_streams_when_time_steps_back);
	tcase_add_test(tests, wall_times_follow_steps_and_suspends);
}

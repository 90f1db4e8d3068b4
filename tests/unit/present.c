// SPDX-License-Identifier: GPL-2.0-only
/* Waiting for a recorder.  The test says what the module would. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "machine.h"
#include "query/present.h"
#include "unit.h"

#define FOR_EVER 1000000 /* milliseconds */

static struct machine machine = { .limits.size = 256 << 10, .text_size = 4096, .time = 100 };
static struct present present;

static void boot(void)
{
	machine_boot(&machine, "b007000000000000000000000000000a", SYNTH_BOOT_TIME);
	machine.time = 200;
	machine_flush(&machine);
}

static void await(u64 more_records, bool blind, unsigned int patience_ms)
{
	struct kernel_point point = { 1000, machine.seq + more_records, blind };
	struct journal *journal;

	assert_ok(journal_open(&journal, MACHINE_DIR, NULL));
	assert_ok(present_await(journal, &point, patience_ms, &present));
	journal_close(journal);
	ck_assert_uint_eq(present.now, 1000);
	ck_assert_uint_eq(present.lag, present.now - present.known);
}

START_TEST(a_recorder_with_nothing_to_write_is_up_to_date)
{
	boot();
	await(0, false, FOR_EVER);
	ck_assert(!present.why && present.known == 1000 && present.recording);
	machine_free(&machine);
}

START_TEST(a_frozen_recorder_is_true_up_to_its_last_record)
{
	boot();
	await(3, false, 30);
	assert_fails(present.why, "frozen or cannot write");
	ck_assert(present.known == 200 && present.records_behind == 3);
	machine_stop(&machine);
	await(3, false, FOR_EVER);
	assert_fails(present.why, "not running");
	machine_free(&machine);
}

START_TEST(an_open_gap_hides_the_present)
{
	boot();
	machine_lose(&machine, TEXTPOKE_LOST_DISARMED, 150);
	await(0, false, 30);
	assert_fails(present.why, "gap (disarmed)");
	await(0, true, FOR_EVER);
	assert_fails(present.why, "cannot see changes");
	ck_assert_uint_eq(present.known, 150);
	machine_resync(&machine);
	await(0, false, FOR_EVER);
	ck_assert(!present.why);
	machine_free(&machine);
}

static void record_slowly(int ready, u64 flips)
{
	boot();
	ck_assert(write(ready, &machine.seq, sizeof(machine.seq)) > 0);
	for (u64 i = 0; i < flips; i++) {
		if (i % 500 == 0)
			usleep(20000);
		machine_flip(&machine, 0);
		machine_flush(&machine);
	}
	_exit(EXIT_SUCCESS);
}

START_TEST(a_slow_recorder_is_waited_for_across_segments)
{
	const u64 flips = 3000;
	int ready[2], status;

	ck_assert(!pipe(ready));
	if (!fork())
		record_slowly(ready[1], flips);
	close(ready[1]);
	ck_assert(read(ready[0], &machine.seq, sizeof(machine.seq)) > 0);
	await(2 * flips, false, FOR_EVER);
	ck_assert(!present.why && !present.records_behind);
	ck_assert(wait(&status) > 0 && !status);
}

UNIT_SUITE(present)
{
	tcase_add_test(tests, a_recorder_with_nothing_to_write_is_up_to_date);
	tcase_add_test(tests, a_frozen_recorder_is_true_up_to_its_last_record);
	tcase_add_test(tests, an_open_gap_hides_the_present);
	tcase_add_test(tests, a_slow_recorder_is_waited_for_across_segments);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal/decoder.h"
#include "journal/io.h"
#include "journal/journal.h"
#include "journal/segment.h"
#include "journal/timeline.h"
#include "synth/synth.h"
#include "trace.h"
#include "unit.h"

static struct writer *writer;
static struct trace written, found;
static u64 seed;

/* Where each block ends: in the file, and among the atoms. */
static struct {
	u64 offset;
	size_t atoms;
} ends[64];
static size_t nr_ends;

static void start(const char *path)
{
	struct identity identity;

	synth_identity(&(struct synth_options){}, &identity);
	assert_ok(writer_open(&writer, path, &identity));
}

static void put(const struct event *event)
{
	assert_ok(writer_put(writer, event));
	trace_add(event, &written);
}

static void read_back(const char *path)
{
	trace_free(&found);
	trace_journal(&found, path, NULL);
}

/* Of any magnitude. */
static u64 any_number(void)
{
	return random_next(&seed) >> random_below(&seed, 64);
}

static const char *any_name(void)
{
	static char longest[NAME_LEN_MAX + 1];
	static const char *const names[] = { "", "a", "ab", "b", "key", "\x1b\xff\n", longest };

	memset(longest, 'x', NAME_LEN_MAX);
	return names[random_below(&seed, ARRAY_SIZE(names))];
}

static void any_pokes(struct event *event, size_t count)
{
	static struct poke pokes[3 * RECORD_ITEMS_MAX];
	static u8 bytes[POKE_MAX + 64];

	for (size_t i = 0; i < 64; i++)
		bytes[i] = random_below(&seed, 2) ? 0 : random_next(&seed);
	for (size_t i = 0; i < count; i++) {
		u64 dice = random_next(&seed);

		pokes[i] = (struct poke){
			.addr = dice & 3 ? SYNTH_TEXT + (dice >> 8 & 3) * 4 : any_number() >> 1,
			.len = dice >> 10 & 0xff ? 1 + (dice >> 20) % 9 : POKE_MAX,
			.old = dice >> 30 & 7 ? bytes + (dice >> 40) % 3 : NULL,
			.new = bytes + (dice >> 48) % 64,
		};
	}
	event->pokes.items = pokes;
	event->pokes.count = count;
}

static void any_symbols(struct event *event, size_t count)
{
	static struct symbol symbols[3 * RECORD_ITEMS_MAX];

	for (size_t i = 0; i < count; i++)
		symbols[i] = (struct symbol){ any_number(), any_name(), (char)random_next(&seed) };
	event->symbols.module = any_name();
	event->symbols.items = symbols;
	event->symbols.count = count;
}

static void put_any_event(bool baseline)
{
	size_t count = random_below(&seed, random_below(&seed, 50) ? 8 : 3 * RECORD_ITEMS_MAX);
	u64 frames[TEXTPOKE_MAX_FRAMES];
	struct event event = { .baseline = baseline, .frames = frames, .task.comm = "\xfe task" };

	event.type = random_below(&seed, EVENT_TYPES);
	event.seq = any_number();
	event.time = any_number();
	event.op = any_number();
	event.mechanism = random_below(&seed, TEXTPOKE_MECHANISMS);
	event.action = random_below(&seed, TEXTPOKE_ACTIONS);
	event.cause = random_below(&seed, 4) ? any_name() : NULL;
	event.cpu = random_below(&seed, 2);
	event.task.pid = any_number();
	event.task.tid = random_below(&seed, 2);
	while (event.nr_frames < TEXTPOKE_MAX_FRAMES && random_below(&seed, 8))
		frames[event.nr_frames++] = any_number();
	for (size_t i = 0; i < sizeof(event.clocks) / sizeof(u64); i++)
		memcpy((u8 *)&event.clocks + i * sizeof(u64), &(u64){ any_number() >> 1 }, 8);
	if (event.type == EVENT_POKES)
		any_pokes(&event, count);
	if (event.type == EVENT_SYMBOLS)
		any_symbols(&event, count);
	if (event.type == EVENT_REGION_ADD || event.type == EVENT_REGION_DEL) {
		event.region.kind = random_below(&seed, REGION_KINDS);
		event.region.name = any_name();
	}
	if (event.type == EVENT_THINNED)
		event.thinned = count % 2;
	if (event.type == EVENT_FINDING) {
		event.finding = (struct finding){ any_number() >> 1, 1 + count % 4, NULL, NULL,
						  any_number(),	     any_number() };
		if (random_below(&seed, 2)) {
			event.finding.expected = (const u8 *)"good";
			event.finding.found = (const u8 *)"evil";
		}
	}
	put(&event);
}

START_TEST(any_events_come_back)
{
	seed = _i;
	start("j");
	for (int i = 0; i < 3000; i++) {
		put_any_event(i < 100);
		if (!random_below(&seed, 100))
			assert_ok(writer_flush(writer, false));
	}
	assert_ok(writer_close(writer));
	read_back("j");
	trace_assert_equal(&written, &found);
	ck_assert_str_eq(found.warning, "");
}

static u64 size_with(struct synth_options options, u64 sites)
{
	struct stat st;

	options.sites = sites;
	unlink("j");
	assert_ok(synth_write(&options, "j", NULL));
	ck_assert(!stat("j", &st));
	ck_assert_uint_eq(st.st_mode & 0777, 0600);
	return st.st_size;
}

START_TEST(a_site_comes_back_from_at_most_eight_bytes)
{
	struct synth_options options = { .workload = _i / 2,
					 .arm64 = _i % 2,
					 .functions = 20000,
					 .pause = 20000,
					 .sites = 100000 };
	u64 baseline = size_with(options, 0), whole = size_with(options, options.sites);
	size_t sites = 0;

	assert_ok(synth_run(&options, trace_add, &written));
	read_back("j");
	trace_assert_equal(&written, &found);
	vector_for_each(atom, &found.atoms)
		sites += !atom->baseline && atom->type == EVENT_POKES;
	ck_assert_uint_le(whole - baseline, 8 * sites);
}

static void put_site(u64 time, bool baseline)
{
	struct poke poke = { SYNTH_TEXT + time, 2, (u8 *)"\x66\x90", (u8 *)"\xeb\x10" };

	put(&(struct event){
		.baseline = baseline, .seq = time, .time = time, .pokes = { 1, &poke } });
}

static void end_block(void)
{
	assert_ok(writer_flush(writer, false));
	ends[nr_ends].offset = writer_size(writer);
	ends[nr_ends++].atoms = written.atoms.count;
}

/* The header, a baseline, plain and compressed blocks, and the end mark. */
static u8 *write_blocks(size_t *size)
{
	u64 time = 1000;

	start("j");
	end_block();
	for (int block = 0; block < 6; block++) {
		for (int i = 0; i < (block % 2 ? 2 : 30); i++)
			put_site(time++, !block);
		end_block();
	}
	assert_ok(writer_close(writer));
	return load_file("j", size);
}

START_TEST(a_journal_cut_at_any_byte_gives_its_whole_blocks)
{
	struct journal *journal;
	size_t size, whole = 0;
	u8 *bytes = write_blocks(&size);

	for (size_t cut = 0; cut < size; cut++) {
		save_file("cut", bytes, cut);
		if (cut < ends[0].offset) {
			assert_fails(journal_open(&journal, "cut", NULL),
				     cut ? "cut short" : "empty");
			continue;
		}
		whole += whole + 1 < nr_ends && ends[whole + 1].offset <= cut;
		read_back("cut");
		expect(found.atoms.count == ends[whole].atoms &&
			       trace_common_start(&found, &written) == found.atoms.count,
		       "cut at %zu", cut);
		expect(strstr(found.warning, "cut short; it ends at"), "cut at %zu", cut);
	}
	free(bytes);
}

static void assert_only_block_is_lost(size_t block, size_t at)
{
	size_t before = ends[block - 1].atoms, after = written.atoms.count - ends[block].atoms;
	const struct atom *loss;

	expect(found.atoms.count == before + 2 + after, "byte %zu: %zu atoms", at,
	       found.atoms.count);
	expect(trace_common_start(&found, &written) == before, "byte %zu", at);
	expect(trace_common_end(&found, &written) == after, "byte %zu", at);
	expect(strstr(found.warning, "damaged"), "byte %zu: '%s'", at, found.warning);
	loss = &found.atoms.items[before];
	expect(loss[0].damage && loss[1].type == EVENT_RESYNCED, "byte %zu", at);
	expect(!before || (loss->since == written.atoms.items[before - 1].time &&
			   loss->time >= written.atoms.items[ends[block].atoms - 1].time),
	       "byte %zu: the gap does not span the block", at);
}

START_TEST(damage_to_any_byte_costs_its_block_alone)
{
	struct journal *journal;
	size_t size, block = 0;
	u8 *bytes = write_blocks(&size);

	for (size_t at = 0; at < ends[nr_ends - 1].offset; at++) {
		u8 flip = 1 << at % 8;

		bytes[at] ^= flip;
		save_file("bad", bytes, size);
		bytes[at] ^= flip;
		block += at >= ends[block].offset;
		if (!block) {
			assert_fails(journal_open(&journal, "bad", NULL), "bad ");
			continue;
		}
		read_back("bad");
		assert_only_block_is_lost(block, at);
	}
	free(bytes);
}

/* Blocks: a site, a loss, a site, the resync, a site.  The gap is the same whichever is damaged. */
START_TEST(damage_neither_hides_a_gap_nor_leaves_it_open)
{
	static const enum event_type types[] = { EVENT_MARK, EVENT_LOST, EVENT_MARK, EVENT_RESYNCED,
						 EVENT_MARK };
	struct timeline timeline;
	size_t size;
	u8 *bytes;

	start("j");
	for (u64 i = 0; i < ARRAY_SIZE(types); i++) {
		put(&(struct event){ .type = types[i], .time = 10 + 10 * i, .lost.since = 10 });
		end_block();
	}
	assert_ok(writer_close(writer));
	bytes = load_file("j", &size);
	bytes[ends[_i].offset - 1] ^= 1;
	save_file("j", bytes, size);
	assert_ok(timeline_read(&timeline, "j", NULL));
	for (u64 time = 11; time < 40; time++)
		ck_assert_ptr_nonnull(timeline_gap(&timeline, time));
	ck_assert_ptr_null(timeline_gap(&timeline, 10));
	ck_assert_ptr_null(timeline_gap(&timeline, 50));
	timeline_free(&timeline);
	free(bytes);
}

START_TEST(other_files_are_refused_by_name)
{
	struct journal *journal;
	size_t size;
	u8 *bytes = write_blocks(&size);

	assert_fails(journal_open(&journal, "absent", NULL), "cannot open absent");
	assert_fails(journal_open(&journal, ".", NULL), "holds no history");
	assert_fails(journal_open(&journal, "j", "-1"), "has no boot '-1'");
	ck_assert(!mkfifo("fifo", 0600));
	assert_fails(journal_open(&journal, "fifo", NULL), "not a regular file");
	save_file("text", "hello\n", 6);
	assert_fails(journal_open(&journal, "text", NULL), "text is not a textpoke journal");
	save_file("perf", "PERFILE2h", 9);
	assert_fails(journal_open(&journal, "perf", NULL), "perf recording");
	bytes[offsetof(struct file_header, version)]++;
	save_file("newer", bytes, size);
	assert_fails(journal_open(&journal, "newer", NULL), "upgrade");
	assert_fails(writer_open(&writer, "j", &(struct identity){}), "exists");
	free(bytes);
}

START_TEST(a_journal_is_read_while_it_grows)
{
	struct journal *journal;

	start("j");
	assert_ok(journal_open(&journal, "j", NULL));
	for (u64 time = 1; time < 20; time++) {
		put_site(time, time == 1);
		assert_ok(writer_flush(writer, false));
		trace_source(&found, journal_source(journal));
		trace_assert_equal(&written, &found);
		ck_assert(journal_is_growing(journal) && !journal_warning(journal));
	}
	assert_ok(writer_close(writer));
	trace_source(&found, journal_source(journal));
	ck_assert(!journal_is_growing(journal) && !journal_warning(journal));
	journal_close(journal);
}

START_TEST(a_writer_goes_on_after_a_failed_write)
{
	struct stat st;

	start("j");
	put_site(1, true);
	end_block();
	limit_file_size(writer_size(writer) + 50);
	assert_ok(writer_put(writer, &(struct event){ .type = EVENT_LOST, .time = 99 }));
	assert_fails(writer_flush(writer, false), "cannot write j");
	limit_file_size(RLIM_INFINITY);
	ck_assert(!stat("j", &st) && (u64)st.st_size == writer_size(writer));
	put_site(2, false);
	assert_ok(writer_close(writer));
	read_back("j");
	trace_assert_equal(&written, &found);
	ck_assert_str_eq(found.warning, "");
}

START_TEST(an_oversized_poke_is_refused)
{
	struct poke poke = { SYNTH_TEXT, POKE_MAX + 1, NULL, (u8 *)"" };

	start("j");
	assert_fails(writer_put(writer, &(struct event){ .pokes = { 1, &poke } }), "32768");
	put_site(1, false);
	assert_ok(writer_close(writer));
	read_back("j");
	trace_assert_equal(&written, &found);
}

/* A type from a later release, and then a known one with a longer body. */
START_TEST(unknown_records_and_fields_are_skipped)
{
	/* clang-format off */
	static const u8 payload[] = {
		0, 7, 0,	/* the first stamp, back from the reach */
		0, 0,		/* no tasks and no names */
		4, 0, 0, 14, 0,	/* times */
		17,		/* records */
		200, 0, 0, 2, 0xff, 0xff,
		RECORD_VERIFIED, 0, 0, 7, 99, 99, 0, 0, 3, 0, 0xff,
	};
	/* clang-format on */
	struct decoder *decoder = calloc(1, sizeof(*decoder));
	struct block_header header = { .reach.time = 107 };
	u8 padded[sizeof(payload) + PAYLOAD_SLACK] = {};
	struct event event;

	memcpy(padded, payload, sizeof(payload));
	ck_assert_int_eq(decoder_start(decoder, &header, padded, sizeof(payload), 0, HOLDS_ANY), 0);
	ck_assert_int_eq(decoder_next(decoder, &event), 1);
	ck_assert(event.type == EVENT_VERIFIED && event.verified.unexplained == 3);
	ck_assert(event.time == 107 && event.mechanism == TEXTPOKE_OTHER);
	ck_assert_int_eq(decoder_next(decoder, &event), 0);
	free(decoder);
}

START_TEST(each_event_has_a_type_of_record_to_itself)
{
	for (unsigned int type = 0; type < EVENT_TYPES; type++) {
		ck_assert_uint_eq(meaning_of(record_type_of(type)).event, type);
		ck_assert_uint_ne(contents_of(type), 0);
	}
}

/* Adds a block as another writer might have made it. */
static void append_block(const char *path, const u8 *payload, size_t size, u64 time)
{
	struct block_header header = { BLOCK_MAGIC, 0, HOLDS_TIMELINE, size, .reach.time = time };
	struct extent extent;
	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);

	assert_ok(segment_measure(path, &extent));
	header.payload_checksum = payload_checksum(payload, size, extent.seed);
	header.checksum = block_checksum(&header, extent.seed);
	assert_ok(write_all(fd, &header, sizeof(header)));
	assert_ok(write_all(fd, payload, size));
	close(fd);
}

static u8 *add_column(u8 *out, const void *bytes, u8 size)
{
	*out = size;
	return mempcpy(out + 1, bytes, size);
}

/* Two tasks with long tails, a sixth column, and a last record of a type that is unknown. */
START_TEST(a_block_from_a_later_release_gives_all_that_is_known)
{
	static const u8 times[] = { 0, 2, 2, 1, 16, 2 };
	static const u8 known[] = { RECORD_RESYNCED, 0, 0, 4, 0, 0, 0, 0 };
	static const u8 unknown[] = { 200, 0, 0, 1, 0xff };
	const struct stored_task tasks[] = { { .cpu = 1, .pid = 10, .tid = 11, .comm = "one" },
					     { .cpu = 2, .pid = 20, .tid = 21, .comm = "two" } };
	u8 payload[512] = { 0, 9, 0 }, *out = payload + 3, column[120];
	struct journal *journal;
	struct source *source;
	struct event event;

	memcpy(mempcpy(column, tasks, TASK_HEAD_SIZE), tasks + 1, TASK_HEAD_SIZE);
	out = add_column(add_column(out, column, 2 * TASK_HEAD_SIZE), "", 0);
	out = add_column(out, times, sizeof(times));
	memcpy(mempcpy(mempcpy(column, known, 8), known, 8), unknown, sizeof(unknown));
	out = add_column(out, column, 16 + sizeof(unknown));
	out = add_column(out, memset(column, 0xee, sizeof(column)), sizeof(column));
	out = add_column(out, "more", 4);
	start("j");
	assert_ok(writer_flush(writer, false));
	append_block("j", payload, out - payload, 109);

	assert_ok(journal_open(&journal, "j", NULL));
	source = journal_source(journal);
	for (int i = 2; i--;) {
		ck_assert_int_eq(source->next(source, &event), 1);
		ck_assert(event.type == EVENT_RESYNCED && event.cpu == tasks[i].cpu);
		ck_assert(event.task.pid == tasks[i].pid && event.task.tid == tasks[i].tid);
		ck_assert_str_eq(event.task.comm, tasks[i].comm);
	}
	/* The history reaches as far as the unknown record does. */
	ck_assert_int_eq(source->next(source, &event), 1);
	ck_assert(event.type == EVENT_MARK && event.time == 109);
	ck_assert_int_eq(source->next(source, &event), 0);
	ck_assert_pstr_eq(journal_warning(journal), NULL);
	journal_close(journal);
	writer_abandon(writer);
}

/* Written by the first release.  If this fails, mend the reader and leave the file alone. */
START_TEST(format_1_stays_readable)
{
	struct journal *journal;
	const struct identity *identity;
	u64 sum = 0;

	assert_ok(journal_open(&journal, source_path("tests/unit/format-1.golden"), NULL));
	identity = &journal_source(journal)->identity;
	ck_assert_str_eq(identity->release, "6.12.0-synth");
	ck_assert_str_eq(identity->build_id, "00112233445566778899aabbccddeeff00112233");
	ck_assert_uint_eq(identity->stext, SYNTH_TEXT);
	trace_source(&found, journal_source(journal));
	ck_assert_pstr_eq(journal_warning(journal), NULL);
	vector_for_each(atom, &found.atoms)
		sum = sum * 31 + atom->hash;
	ck_assert_uint_eq(found.atoms.count, 762);
	ck_assert_uint_eq(sum, UINT64_C(0xd7f2aec85e50749e));
	journal_close(journal);
}

UNIT_SUITE(journal)
{
	tcase_add_loop_test(tests, any_events_come_back, 0, 4);
	tcase_add_loop_test(tests, a_site_comes_back_from_at_most_eight_bytes, 0, 8);
	tcase_add_test(tests, a_journal_cut_at_any_byte_gives_its_whole_blocks);
	tcase_add_test(tests, damage_to_any_byte_costs_its_block_alone);
	tcase_add_loop_test(tests, damage_neither_hides_a_gap_nor_leaves_it_open, 1, 4);
	tcase_add_test(tests, other_files_are_refused_by_name);
	tcase_add_test(tests, a_journal_is_read_while_it_grows);
	tcase_add_test(tests, a_writer_goes_on_after_a_failed_write);
	tcase_add_test(tests, an_oversized_poke_is_refused);
	tcase_add_test(tests, unknown_records_and_fields_are_skipped);
	tcase_add_test(tests, each_event_has_a_type_of_record_to_itself);
	tcase_add_test(tests, a_block_from_a_later_release_gives_all_that_is_known);
	tcase_add_test(tests, format_1_stays_readable);
}

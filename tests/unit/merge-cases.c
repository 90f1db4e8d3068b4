// SPDX-License-Identifier: GPL-2.0-only
/* Merges of histories that are spelt out: what real kernels do, and what must be refused. */
#include <byteswap.h>
#include <glob.h>
#include <stdlib.h>
#include <time.h>

#include "export/perfdata/merge.h"
#include "forge/merging.h"
#include "journal/writer.h"

/* The journal runs from 0 to END, and most recordings from FIRST to LAST. */
#define AT(ms) (SYNTH_START + (ms) * NSEC_PER_MSEC)
#define FIRST  100000
#define LAST   101000
#define END    200000

#define SITE (SYNTH_TEXT + 0x100)
#define OOL  SYNTH_MODULES
#define PAGE 4096

static struct writer *writer;
static struct event model;

static void put(enum event_type type, u64 ms, struct event event)
{
	event.type = type;
	event.baseline = !ms;
	event.seq = event.op = ++model.seq;
	event.time = AT(ms);
	event.task = (struct task){ 7, 7, "patcher" };
	assert_ok(writer_put(writer, &event));
}

static void poke(u64 ms, u64 addr, const char *old, const char *new)
{
	struct poke item = { addr, strlen(new), (const u8 *)old, (const u8 *)new };

	put(EVENT_POKES, ms, (struct event){ .pokes = { 1, &item } });
}

static void fill(u64 ms, u64 addr, u32 len, u8 byte)
{
	u8 bytes[PAGE];
	struct poke item = { addr, len, NULL, memset(bytes, byte, len) };

	put(EVENT_POKES, ms, (struct event){ .pokes = { 1, &item } });
}

static void add(u64 ms, const struct region *region, u8 byte)
{
	put(EVENT_REGION_ADD, ms, (struct event){ .region = *region });
	fill(ms, region->addr, region->size, byte);
}

/* As the kernel does: in one operation. */
static void add_at_once(u64 ms, const struct region *region, u8 byte)
{
	put(EVENT_REGION_ADD, ms, (struct event){ .region = *region });
	model.seq--;
	fill(ms, region->addr, region->size, byte);
}

static void del(u64 ms, const struct region *region)
{
	put(EVENT_REGION_DEL, ms, (struct event){ .region = *region });
}

#define REGION(offset, size, kind, name) \
	(&(struct region){ OOL + (offset), size, REGION_##kind, 0, name })

static void start_journal(void)
{
	struct identity identity = plain_recording().identity;

	assert_ok(writer_open(&writer, "journal", &identity));
	put(EVENT_CLOCK, 0, (struct event){ .clocks = { AT(0), .monotonic = AT(5000) } });
	add(0, &(struct region){ SYNTH_TEXT, PAGE, REGION_KERNEL, 0, "kernel" }, 'k');
}

static void end_journal(void)
{
	put(EVENT_MARK, END, model);
	assert_ok(writer_close(writer));
}

static struct forge *start_recording(struct forge_options options)
{
	return forge_open("in", &options, PAGE);
}

static void record_between(struct forge_options options, u64 first, u64 last)
{
	struct forge *forge = start_recording(options);

	forge_samples(forge, first, last, 2);
	forge_close(forge);
}

/* Samples every 100 ms, which must be at no change's time. */
static void end_recording(struct forge *forge)
{
	for (u64 ms = FIRST; ms <= LAST; ms += 100)
		forge_sample(forge, AT(ms), SITE);
	forge_close(forge);
}

/* Merges, with perf's kcore from the journal's start.  Returns the number of trims. */
static size_t merge_and_check(struct reading *after, sample_check *check)
{
	struct replay *kcore = replay_at(0), *truth = replay_at(0);
	struct reading before;
	size_t trims;

	assert_ok(merge_files("in", "out"));
	reading_open(&before, "in");
	reading_open(after, "out");
	trims = assert_preserved(&before, after);
	view_replay(after, replay_state(kcore), check, truth);
	reading_close(&before);
	replay_close(kcore);
	replay_close(truth);
	return trims;
}

/* How many records of that type are for @addr and have a time; which is left in *@time. */
static size_t count_timed(const struct reading *reading, u32 type, u64 addr, u64 *time)
{
	size_t count = 0;

	vector_for_each(item, &reading->items) {
		if (item->type == type && load64(item->bytes + 8) == addr &&
		    load64(item->bytes + item->size - 16)) {
			*time = load64(item->bytes + item->size - 16);
			count++;
		}
	}
	return count;
}

START_TEST(a_late_recording_gets_the_state_and_not_the_history)
{
	struct reading out;

	start_journal();
	for (u64 ms = 1; ms < 1000; ms++)
		poke(ms, SITE, ms % 2 ? "kk" : "on", ms % 2 ? "on" : "kk");
	poke(1000, SITE + 8, "kk", "on");
	poke(1001, SITE + 8, "on", "kk");
	add(1002, REGION(0, PAGE, TRAMPOLINE, "gone"), 'g');
	del(1003, REGION(0, PAGE, TRAMPOLINE, "gone"));
	add(1004, REGION(0, 64, TRAMPOLINE, "stays"), 's');
	poke(LAST + 1, SITE, "on", "kk");
	end_journal();
	end_recording(start_recording(plain_recording()));
	merge_and_check(&out, check_sample);
	/* The one that forces the load, the site, and the trampoline. */
	ck_assert_uint_eq(reading_count(&out, PERF_RECORD_TEXT_POKE), 3);
	reading_close(&out);
}
END_TEST

START_TEST(slots_get_their_names_from_the_kernels_page)
{
	struct forge *forge = start_recording(plain_recording());
	struct reading out;
	u64 time;

	start_journal();
	add(FIRST + 10, REGION(0, PAGE, POOL, "execmem"), 0xcc);
	forge_ksymbol(forge, AT(FIRST + 11), REGION(0, PAGE, POOL, "kprobe_insn_page"), false);
	for (u64 slot = 0; slot < 2; slot++) {
		put(EVENT_REGION_ADD, FIRST + 12 + 200 * slot,
		    (struct event){ .region = *REGION(16 * slot, 16, INSN_SLOT,
						      slot ? "insn-b" : "insn-a") });
		poke(FIRST + 13 + 200 * slot, OOL + 16 * slot, "\xcc\xcc", "ab");
		/* Some of its events come before the slot is known, and so before its map. */
		forge_poke(forge, slot ? AT(FIRST + 214) : AT(FIRST + 11) + 5,
			   &(struct poke){ OOL + 16 * slot, 2, NULL, (u8 *)"ab" });
	}
	del(FIRST + 410, REGION(0, 16, INSN_SLOT, ""));
	del(FIRST + 510, REGION(16, 16, INSN_SLOT, ""));
	forge_ksymbol(forge, AT(FIRST + 511), REGION(0, PAGE, POOL, "kprobe_insn_page"), true);
	del(FIRST + 512, REGION(0, PAGE, POOL, ""));
	end_journal();
	end_recording(forge);
	merge_and_check(&out, check_sample);
	/* The kernel's, and the slot's fill. */
	ck_assert_uint_eq(count_timed(&out, PERF_RECORD_TEXT_POKE, OOL + 16, &time), 2);
	reading_close(&out);
}
END_TEST

START_TEST(a_trampoline_that_the_kernel_described_is_left_alone)
{
	struct forge *forge = start_recording(plain_recording());
	struct reading out;
	u64 time;

	start_journal();
	add(FIRST + 10, REGION(0, PAGE, TRAMPOLINE, "ftrace_trampoline-f"), 't');
	forge_ksymbol(forge, AT(FIRST + 11), REGION(0, 4, TRAMPOLINE, "ftrace_trampoline"), false);
	forge_poke(forge, AT(FIRST + 12), &(struct poke){ OOL, 4, NULL, (u8 *)"tttt" });
	forge_ksymbol(forge, AT(FIRST + 20), REGION(0, 4, TRAMPOLINE, "ftrace_trampoline"), true);
	del(FIRST + 21, REGION(0, PAGE, TRAMPOLINE, ""));
	end_journal();
	end_recording(forge);
	merge_and_check(&out, check_sample);
	ck_assert_uint_eq(count_timed(&out, PERF_RECORD_KSYMBOL, OOL, &time), 2);
	ck_assert_uint_eq(count_timed(&out, PERF_RECORD_TEXT_POKE, OOL, &time), 1);
	ck_assert_uint_eq(count_timed(&out, PERF_RECORD_TEXT_POKE, OOL + 4, &time), 0);
	reading_close(&out);
}
END_TEST

START_TEST(bpf_code_gets_maps_that_hold_bytes)
{
	struct forge *forge = start_recording(plain_recording());
	struct reading out;

	start_journal();
	add(0, REGION(0, PAGE, POOL, "execmem"), 0xcc);
	add(0, REGION(512, 64, BPF_IMAGE, "bpf_trampoline_1"), '1');
	forge_ksymbol(forge, 0, REGION(512, 64, BPF_IMAGE, "bpf_trampoline_1"), false);
	add(FIRST + 10, REGION(0, 128, BPF_JIT, "bpf_jit"), 'j');
	add(FIRST + 11, REGION(8, 50, BPF_PROG, "bpf_prog_0_p"), 'p');
	forge_ksymbol(forge, AT(FIRST + 12), REGION(8, 50, BPF_PROG, "bpf_prog_0_p"), false);
	add(FIRST + 20, REGION(128, 64, BPF_JIT, "bpf_jit"), 'c');
	forge_ksymbol(forge, AT(FIRST + 30), REGION(256, 64, BPF_IMAGE, "bpf_trampoline_2"), false);
	add(FIRST + 31, REGION(256, 64, BPF_IMAGE, "bpf_trampoline_2"), '2');
	poke(FIRST + 250, OOL + 16, "pp", "tc");
	end_journal();
	end_recording(forge);
	merge_and_check(&out, check_sample);
	reading_close(&out);
}
END_TEST

static void check_filter(const struct view *view, u64 time, void *replay)
{
	check_sample(view, time, replay);
	ck_assert_str_eq(view_name(view, OOL + 200), "execmem");
	ck_assert_int_eq(view_byte(view, OOL + 200), 'f');
	ck_assert_int_eq(view_byte(view, OOL + 204), time < AT(FIRST + 510) ? 'e' : 'n');
	ck_assert_int_eq(view_byte(view, OOL + 3000), time < AT(FIRST + 210) ? -1 : 't');
	ck_assert_str_eq(view_name(view, OOL + 2000), "kcore");
}

START_TEST(code_without_a_region_is_found_in_its_pool)
{
	struct reading out;

	start_journal();
	add(0, REGION(0, PAGE, POOL, "execmem"), 0xcc);
	poke(0, OOL + 200, NULL, "filter");
	poke(FIRST + 210, OOL + 3000, NULL, "thunks");
	add(FIRST + 510, REGION(204, 8, INSN_SLOT, "insn-next"), 'n');
	end_journal();
	end_recording(start_recording(plain_recording()));
	merge_and_check(&out, check_filter);
	reading_close(&out);
}
END_TEST

START_TEST(a_module_map_that_overshoots_is_trimmed)
{
	struct forge *forge = start_recording(plain_recording());
	struct reading out;

	start_journal();
	add(0, REGION(0, PAGE, MODULE, "first"), 'm');
	add(FIRST + 10, REGION(PAGE, PAGE, TRAMPOLINE, "after"), 't');
	end_journal();
	forge_module(forge, OOL, 3 * PAGE, "first");
	end_recording(forge);
	ck_assert_uint_eq(merge_and_check(&out, check_sample), 1);
	reading_close(&out);
}
END_TEST

/* The kernel reports the two writes that unoptimise a kprobe as one. */
START_TEST(one_of_the_kernels_events_covers_two_of_ours)
{
	struct forge *forge = start_recording(plain_recording());
	struct reading out;
	u64 time;

	start_journal();
	poke(FIRST + 10, SITE, "k", "\xcc");
	poke(FIRST + 11, SITE + 1, "kkkk", "tail");
	end_journal();
	forge_poke(forge, AT(FIRST + 12),
		   &(struct poke){ SITE, 5, (u8 *)"kkkkk", (u8 *)"\xcctail" });
	end_recording(forge);
	merge_and_check(&out, check_sample);
	ck_assert_uint_eq(count_timed(&out, PERF_RECORD_TEXT_POKE, SITE, &time), 1);
	ck_assert_uint_eq(count_timed(&out, PERF_RECORD_TEXT_POKE, SITE + 1, &time), 0);
	reading_close(&out);
}
END_TEST

START_TEST(for_intel_pt_alone_a_breakpoint_comes_after_its_write)
{
	struct forge_options options = plain_recording();
	struct reading out;
	u64 time = 0;

	start_journal();
	poke(FIRST + 10, SITE, "k", "\xcc");
	poke(FIRST + 20, SITE + 1, "kkkk", "tail");
	end_journal();
	options.aux_type = _i ? AUXTRACE_INTEL_PT : 0;
	end_recording(start_recording(options));
	merge_and_check(&out, check_sample);
	count_timed(&out, PERF_RECORD_TEXT_POKE, SITE, &time);
	ck_assert_uint_eq(time, AT(FIRST + (_i ? 20 : 10)));
	ck_assert_uint_eq(reading_count(&out, PERF_RECORD_COMM), 2);
	reading_close(&out);
}
END_TEST

/* The clock gains 20 ms in 200 s, and a step that follows is no slew. */
START_TEST(times_follow_a_drifting_clock)
{
	struct forge_options options = plain_recording();
	struct reading out;
	u64 time = 0;

	start_journal();
	poke(FIRST, SITE, "k", "x");
	put(EVENT_CLOCK, END,
	    (struct event){
		    .clocks = { AT(END), .monotonic = AT(END + 5000 + (_i ? 3000 : 20)) } });
	end_journal();
	options.use_clock = true;
	options.clock = CLOCK_MONOTONIC;
	record_between(options, AT(FIRST), AT(FIRST + 9000));
	assert_ok(merge_files("in", "out"));
	reading_open(&out, "out");
	count_timed(&out, PERF_RECORD_TEXT_POKE, SITE, &time);
	ck_assert_int_le(labs((s64)(time - AT(FIRST + 5000 + (_i ? 0 : 10)))), 1);
	reading_close(&out);
}
END_TEST

static void lose(u64 since, u64 until, u64 count, u32 reason)
{
	put(EVENT_LOST, until, (struct event){ .lost = { AT(since), count, reason, 0 } });
	put(EVENT_RESYNCED, until, model);
}

START_TEST(a_loss_reaches_perf_as_a_loss)
{
	u64 counts[3] = {}, found = 0;
	struct reading out;

	start_journal();
	lose(10, 20, 1000, TEXTPOKE_LOST_OVERFLOW);
	lose(FIRST - 50, FIRST + 50, 0, TEXTPOKE_LOST_DISARMED);
	lose(LAST - 50, LAST + 5000, 77, TEXTPOKE_LOST_OVERFLOW);
	lose(LAST + 6000, LAST + 7000, 1000, TEXTPOKE_LOST_OVERFLOW);
	end_journal();
	end_recording(start_recording(plain_recording()));
	merge_and_check(&out, check_sample);
	ck_assert_uint_eq(reading_count(&out, PERF_RECORD_LOST), 2);
	vector_for_each(item, &out.items)
		if (item->type == PERF_RECORD_LOST)
			counts[found++] = load64(item->bytes + 16);
	ck_assert(counts[0] == 1 && counts[1] == 77);
	reading_close(&out);
}
END_TEST

/* Some of each: code that stays, that comes, that goes, that changes, and that shares its place. */
static void write_eventful_journal(void)
{
	const struct symbol functions[] = { { OOL + 2 * PAGE, "calm", 't' },
					    { OOL + 2 * PAGE + 64, "restless", 't' } };

	start_journal();
	add(0, REGION(0, 64, TRAMPOLINE, "stays"), 's');
	poke(10, SITE + 8, "kk", "on");
	poke(FIRST + 10, SITE, "kk", "on");
	add_at_once(FIRST + 110, REGION(2 * PAGE, PAGE, MODULE, "comes"), 'm');
	put(EVENT_SYMBOLS, FIRST + 111, (struct event){ .symbols = { "comes", 2, functions } });
	add_at_once(FIRST + 120, REGION(128, 64, TRAMPOLINE, "passes"), 'p');
	add_at_once(FIRST + 130, REGION(256, 64, TRAMPOLINE, "changes"), 'c');
	add_at_once(FIRST + 140, REGION(512, 64, TRAMPOLINE, "first"), '1');
	poke(FIRST + 310, OOL + 260, "cc", "up");
	poke(FIRST + 320, OOL + 2 * PAGE + 70, "mm", "on");
	del(FIRST + 410, REGION(128, 64, TRAMPOLINE, ""));
	del(FIRST + 420, REGION(512, 64, TRAMPOLINE, ""));
	add_at_once(FIRST + 510, REGION(520, 64, TRAMPOLINE, "second"), '2');
	poke(FIRST + 610, SITE, "on", "no");
	end_journal();
}

static void check_steady(const struct view *view, u64, void *)
{
	ck_assert_int_eq(view_byte(view, SITE + 8), 'o');
	ck_assert_int_eq(view_byte(view, OOL), 's');
	ck_assert_int_eq(view_byte(view, OOL + 128), 'p');
	ck_assert_str_eq(view_name(view, OOL + 2 * PAGE), "calm");
	ck_assert_int_eq(view_byte(view, OOL + 2 * PAGE), 'm');

	/* The rest is perf's own copy, or nothing. */
	ck_assert_int_eq(view_byte(view, SITE), 'k');
	ck_assert_int_eq(view_byte(view, OOL + 2 * PAGE + 64), -1);
	ck_assert_str_eq(view_name(view, OOL + 256), "kcore");
	ck_assert_str_eq(view_name(view, OOL + 512), "kcore");
	ck_assert_str_eq(view_name(view, OOL + 580), "kcore");
}

START_TEST(coresight_gets_the_code_that_did_not_change)
{
	struct forge_options options = plain_recording();
	struct reading out;

	write_eventful_journal();
	options.aux_type = AUXTRACE_CORESIGHT;
	end_recording(start_recording(options));
	merge_and_check(&out, check_steady);
	reading_close(&out);
}
END_TEST

/* The kernel may have changed again by the time that perf reads /proc/kcore. */
START_TEST(a_trace_without_kcore_gets_all_the_code)
{
	struct forge_options options = plain_recording();
	struct replay *later, *truth;
	struct reading out;

	start_journal();
	add(0, REGION(0, PAGE, MODULE, "old"), 'm');
	poke(LAST + 10, SITE, "kk", "on");
	poke(LAST + 20, OOL + 8, "mm", "on");
	end_journal();
	options.aux_type = AUXTRACE_INTEL_PT;
	options.type = 42;
	end_recording(start_recording(options));
	assert_ok(merge_files("in", "out"));
	later = replay_at(AT(END));
	truth = replay_at(0);
	reading_open(&out, "out");
	view_replay(&out, replay_state(later), check_sample, truth);
	reading_close(&out);
	replay_close(later);
	replay_close(truth);
}
END_TEST

static void check_no_filters(const struct view *view, u64, void *)
{
	ck_assert_str_eq(view_name(view, OOL + 200), "kcore");
	ck_assert_str_eq(view_name(view, OOL + 1024), "kcore");
	ck_assert_str_eq(view_name(view, OOL + 2056), "bpf_prog_0_p");
	ck_assert_int_eq(view_byte(view, OOL + 2056), 'p');
}

START_TEST(filters_that_may_be_stale_are_not_added)
{
	struct reading out;

	start_journal();
	add(0, REGION(0, PAGE, POOL, POOL_NAME), 0xcc);
	poke(0, OOL + 200, NULL, "filter");
	add(10, REGION(1024, 64, BPF_JIT, "bpf_jit"), 'c');
	add(20, REGION(2048, 128, BPF_JIT, "bpf_jit"), 'j');
	add(21, REGION(2056, 50, BPF_PROG, "bpf_prog_0_p"), 'p');
	put(EVENT_THINNED, _i ? FIRST + 510 : 30, (struct event){ .thinned = true });
	end_journal();
	end_recording(start_recording(plain_recording()));
	merge_and_check(&out, check_no_filters);
	reading_close(&out);
}
END_TEST

static size_t count_objects(const char *name)
{
	char pattern[PATH_MAX];
	size_t count;
	glob_t found;

	snprintf(pattern, sizeof(pattern), "cache/textpoke/*/%s", name);
	count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;
	globfree(&found);
	return count;
}

/* With no sample in the program, the filter's is no reason for any file. */
START_TEST(a_sample_gets_a_file_for_the_code_that_was_there_then)
{
	struct forge *forge = start_recording(plain_recording());
	struct reading in, out;

	start_journal();
	add(0, REGION(0, PAGE, POOL, POOL_NAME), 0xcc);
	poke(0, OOL + 200, NULL, "an old filter");
	add(0, REGION(PAGE, PAGE, MODULE, "old"), 'm');
	for (u64 ms = FIRST + 110; ms < LAST; ms += 200) {
		add(ms, REGION(200, 50, BPF_PROG, "bpf_prog_0_p"), ms / 100);
		del(ms + 100, REGION(200, 50, BPF_PROG, ""));
	}
	end_journal();
	forge_module(forge, OOL + PAGE, PAGE, "/lib/modules/old.ko.xz");
	forge_sample(forge, AT(FIRST + 50), OOL + 200);
	for (u64 ms = FIRST + 350; _i && ms < FIRST + 600; ms += 200)
		forge_sample(forge, AT(ms), OOL + 200);
	end_recording(forge);
	assert_ok(merge_files_into_cache("in", "out"));
	reading_open(&in, "in");
	reading_open(&out, "out");
	ck_assert_uint_eq(assert_preserved(&in, &out), _i);
	ck_assert_uint_eq(count_objects("*"), 5 * _i);
	ck_assert_uint_eq(count_objects("bpf_prog_0_p"), _i);
	ck_assert_uint_eq(count_objects("bpf_prog_0_p#2"), _i);
	ck_assert_uint_eq(count_objects("old.ko"), _i);
	ck_assert_uint_eq(count_objects("vmlinux"), _i);
	reading_close(&in);
	reading_close(&out);
}
END_TEST

#define TSC_BIT (1 << 10)

/* Only the first has timestamps.  A forged recording's event is a software one. */
static const struct {
	u64 pmu_type, cap_user_time_zero, tsc_bit, config;
} intel_pt_traces[] = {
	{ PERF_TYPE_SOFTWARE, 1, TSC_BIT, TSC_BIT }, { PERF_TYPE_SOFTWARE, 1, TSC_BIT, 0 },
	{ PERF_TYPE_SOFTWARE, 0, TSC_BIT, TSC_BIT }, { PERF_TYPE_SOFTWARE, 1, 0, TSC_BIT },
	{ PERF_TYPE_RAW, 1, TSC_BIT, TSC_BIT },
};

START_TEST(timeless_intel_pt_gets_the_code_that_did_not_change)
{
	struct forge_options options = plain_recording();
	struct reading out;

	write_eventful_journal();
	options.aux_type = AUXTRACE_INTEL_PT;
	options.aux_info[0] = intel_pt_traces[_i].pmu_type;
	options.aux_info[4] = intel_pt_traces[_i].cap_user_time_zero;
	options.aux_info[5] = intel_pt_traces[_i].tsc_bit;
	options.config = intel_pt_traces[_i].config;
	end_recording(start_recording(options));
	merge_and_check(&out, _i ? check_steady : check_sample);
	reading_close(&out);
}
END_TEST

static void assert_refused(const char *text)
{
	glob_t found;

	assert_fails(merge_files("in", "out"), text);
	ck_assert_int_eq(glob("out*", 0, NULL, &found), GLOB_NOMATCH);
}

static void refuse(struct forge_options options, u64 first, u64 last, const char *text)
{
	record_between(options, first, last);
	assert_refused(text);
}

START_TEST(the_wrong_journal_is_refused)
{
	struct forge_options options[6];

	start_journal();
	lose(10, 5000, 0, LOST_NOT_RUNNING);
	end_journal();
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		options[i] = plain_recording();
	refuse(options[0], AT(0) - 1, AT(LAST), "does not cover");
	refuse(options[0], AT(FIRST), AT(END) + 1, "does not cover");
	refuse(options[0], AT(20), AT(30), "the daemon was not running");
	strcpy(options[0].identity.hostname, "else\033where");
	options[0].identity.stext += 2 << 20;
	refuse(options[0], AT(FIRST), AT(LAST), "host name is synth, and that of in is else?where");
	strcpy(options[1].identity.release, "6.1.0");
	refuse(options[1], AT(FIRST), AT(LAST), "release");
	options[2].identity.build_id[39] = 'f';
	refuse(options[2], AT(FIRST), AT(LAST), "build id");
	options[3].identity.stext += 2 << 20;
	refuse(options[3], AT(FIRST), AT(LAST), "another boot");
	options[4].untimed = true;
	refuse(options[4], AT(FIRST), AT(LAST), "no timestamps");
	options[5].use_clock = true;
	options[5].clock = CLOCK_THREAD_CPUTIME_ID;
	refuse(options[5], AT(FIRST), AT(LAST), "clock 3");
}
END_TEST

START_TEST(a_broken_recording_is_refused)
{
	struct forge *forge = start_recording(plain_recording());
	size_t size;
	u8 *bytes;

	start_journal();
	end_journal();
	forge_aux(forge, 64);
	end_recording(forge);
	bytes = load_file("in", &size);
	for (size_t cut = 8; cut < size; cut++) {
		save_file("in", bytes, cut);
		assert_refused("truncated");
	}
	save_file("in", bytes, 0);
	assert_refused("empty");
	memset(bytes + load64(bytes + 40) + 6, 0, 2);
	save_file("in", bytes, size);
	assert_refused("damaged");
	memset(bytes + 48, 0, 8);
	save_file("in", bytes, size);
	assert_refused("unfinished");
	save_file("in", memcpy(bytes, &(u64){ bswap_64(PERF_MAGIC) }, 8), size);
	assert_refused("big-endian");
	save_file("in", "#!/bin/sh\n", 10);
	assert_refused("not a perf recording");
	free(bytes);
}
END_TEST

UNIT_SUITE(merge_cases)
{
	tcase_add_test(tests, a_late_recording_gets_the_state_and_not_the_history);
	tcase_add_test(tests, slots_get_their_names_from_the_kernels_page);
	tcase_add_test(tests, a_trampoline_that_the_kernel_described_is_left_alone);
	tcase_add_test(tests, bpf_code_gets_maps_that_hold_bytes);
	tcase_add_test(tests, code_without_a_region_is_found_in_its_pool);
	tcase_add_test(tests, a_module_map_that_overshoots_is_trimmed);
	tcase_add_test(tests, one_of_the_kernels_events_covers_two_of_ours);
	tcase_add_loop_test(tests, for_intel_pt_alone_a_breakpoint_comes_after_its_write, 0, 2);
	tcase_add_loop_test(tests, times_follow_a_drifting_clock, 0, 2);
	tcase_add_test(tests, a_loss_reaches_perf_as_a_loss);
	tcase_add_test(tests, coresight_gets_the_code_that_did_not_change);
	tcase_add_test(tests, a_trace_without_kcore_gets_all_the_code);
	tcase_add_loop_test(tests, a_sample_gets_a_file_for_the_code_that_was_there_then, 0, 2);
	tcase_add_loop_test(tests, filters_that_may_be_stale_are_not_added, 0, 2);
	tcase_add_loop_test(tests, timeless_intel_pt_gets_the_code_that_did_not_change, 0,
			    ARRAY_SIZE(intel_pt_traces));
	tcase_add_test(tests, the_wrong_journal_is_refused);
	tcase_add_test(tests, a_broken_recording_is_refused);
}

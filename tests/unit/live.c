// SPDX-License-Identifier: GPL-2.0-only
/* What the reader makes of the module's records, and of a gap. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/names.h"
#include "record/resync.h"
#include "record/translate.h"
#include "unit.h"

#define POOL  UINT64_C(0xffffffffc0000000)
#define PAGES 32

struct seen {
	enum event_type type;
	enum textpoke_mechanism mechanism;
	u64 op;
	u32 pid;
	char cause[64], name[64];
};

static struct translator *translator;
static struct state state;
static struct seen seen[16];
static size_t nr_seen;

static void start(void)
{
	assert_ok(state_init(&state, STATE_MEMORY | STATE_SYMBOLS));
	assert_ok(translator_open(&translator, arch_named("x86_64"), false));
}

/* @text is a region's own name; the cause's name follows it in the record. */
static int feed(struct textpoke_record header, const void *body, size_t size, const char *text)
{
	struct {
		struct textpoke_record header;
		char rest[256];
	} record = { header, "" };
	struct event event;
	int err;

	record.header.size = sizeof(record);
	record.header.header_size = sizeof(record.header);
	record.header.body_size = size + strlen(text) - header.name_size;
	record.header.tid = header.pid;
	memcpy(mempcpy(record.rest, body, size), text, strlen(text));
	err = translator_feed(translator, &record.header);
	for (nr_seen = 0; !err && (err = translator_next(translator, &state, &event)) > 0;) {
		struct seen *last = &seen[nr_seen++];

		*last = (struct seen){
			event.type, event.mechanism, event.op, event.task.pid, "", ""
		};
		snprintf(last->cause, sizeof(last->cause), "%s", event.cause ?: "");
		if (event.type != EVENT_POKES)
			snprintf(last->name, sizeof(last->name), "%s", event.region.name);
		err = state_apply(&state, &event);
	}
	return err;
}

static void feed_region(enum textpoke_type type, enum textpoke_kind kind, u64 addr, u64 size,
			const char *name)
{
	struct textpoke_region region = { addr, size, kind, 0 };

	assert_ok(feed((struct textpoke_record){ .type = type, .pid = 7 }, &region, sizeof(region),
		       name));
}

static void feed_probe(u32 pid, u8 flags, enum textpoke_action action)
{
	struct textpoke_site site = { .addr = POOL, .len = 1 };

	assert_ok(feed((struct textpoke_record){ .type = TEXTPOKE_SITES,
						 .flags = flags,
						 .cause = POOL,
						 .pid = pid,
						 .mechanism = TEXTPOKE_KPROBE,
						 .action = action },
		       &site, sizeof(site), ""));
}

START_TEST(freeing_ends_inner_regions_first_and_spares_the_pool)
{
	start();
	feed_region(TEXTPOKE_REGION_ADD, TEXTPOKE_KIND_POOL, POOL, 1 << 21, "");
	feed_region(TEXTPOKE_REGION_ADD, TEXTPOKE_KIND_BPF_JIT, POOL, 128, "");
	feed_region(TEXTPOKE_REGION_ADD, TEXTPOKE_KIND_BPF_PROG, POOL + 12, 64,
		    "bpf_prog_0123456789abcdef_count");
	feed_region(TEXTPOKE_REGION_DEL, TEXTPOKE_KIND_BPF_JIT, POOL, 128, "");

	ck_assert_uint_eq(nr_seen, 2);
	ck_assert_str_eq(seen[0].name, "bpf_prog_0123456789abcdef_count");
	ck_assert_str_eq(seen[1].name, "bpf_jit");
	ck_assert_str_eq(seen[1].cause, "count");
	ck_assert_int_eq(seen[1].mechanism, TEXTPOKE_BPF);
	ck_assert_uint_eq(seen[0].op, seen[1].op);
	ck_assert_int_eq(regions_find(state.regions, POOL)->kind, REGION_POOL);
}

START_TEST(a_tail_call_that_is_filled_in_at_once_is_part_of_loading)
{
	struct textpoke_record header = { .type = TEXTPOKE_REGION_ADD,
					  .op = 1,
					  .pid = 7,
					  .name_size = strlen("caller"),
					  .mechanism = TEXTPOKE_BPF,
					  .action = TEXTPOKE_LOADED };
	struct textpoke_record patch = { .type = TEXTPOKE_SITES,
					 .pid = 7,
					 .mechanism = TEXTPOKE_BPF,
					 .action = TEXTPOKE_UPDATED };
	struct textpoke_region image = { POOL, 128, TEXTPOKE_KIND_BPF_JIT, 0 };
	struct textpoke_site site = { .addr = POOL + 90, .len = 5 };
	u64 loading;

	start();
	assert_ok(feed(header, &image, sizeof(image), "caller"));
	loading = seen[0].op;
	for (int i = 0; i < 2; i++) {
		assert_ok(feed(patch, &site, sizeof(site), ""));
		ck_assert_str_eq(seen[0].cause, "caller");
		ck_assert_uint_eq(seen[0].op, loading);
	}

	site.addr = POOL + 128;
	assert_ok(feed(patch, &site, sizeof(site), ""));
	ck_assert_str_eq(seen[0].cause, "");
}

START_TEST(pages_that_return_to_their_pool_end_the_module_in_them)
{
	start();
	feed_region(TEXTPOKE_REGION_ADD, TEXTPOKE_KIND_POOL, POOL, 1 << 21, "");
	feed_region(TEXTPOKE_REGION_ADD, TEXTPOKE_KIND_MODULE, POOL + 4096, 8192, "xfs");
	feed_region(TEXTPOKE_REGION_ADD, TEXTPOKE_KIND_POOL, POOL + 4096, 8192, "");

	ck_assert_uint_eq(nr_seen, 1);
	ck_assert_int_eq(seen[0].type, EVENT_REGION_DEL);
	ck_assert_int_eq(seen[0].mechanism, TEXTPOKE_MODULE);
	ck_assert_str_eq(seen[0].cause, "xfs");
}

START_TEST(a_page_of_slots_does_not_outlast_its_reuse)
{
	start();
	feed_region(TEXTPOKE_REGION_ADD, TEXTPOKE_KIND_POOL, POOL, 1 << 21, "");
	assert_ok(regions_add(state.regions, &(struct region){ POOL + 4096, 4096, REGION_POOL, 0,
							       "kprobe_insn_page" }));
	feed_region(TEXTPOKE_REGION_ADD, TEXTPOKE_KIND_MODULE, POOL, 16384, "xfs");
	ck_assert_str_eq(regions_find(state.regions, POOL + 4096)->name, "xfs");
	ck_assert_str_eq(regions_find(state.regions, POOL + 16384)->name, "execmem");
}

START_TEST(the_optimiser_works_for_the_task_that_armed_the_probe)
{
	start();
	feed_probe(7, 0, TEXTPOKE_ARMED);
	feed_probe(2, TEXTPOKE_RECORD_KTHREAD, TEXTPOKE_OPTIMISED);
	ck_assert_uint_eq(seen[0].pid, 7);

	/* Nobody asked to disarm it, so this is not of that task's doing. */
	feed_probe(2, TEXTPOKE_RECORD_KTHREAD, TEXTPOKE_UNOPTIMISED);
	ck_assert_uint_eq(seen[0].pid, 2);
}

START_TEST(malformed_records_are_refused_and_unknown_ones_skipped)
{
	struct textpoke_site site = { .len = TEXTPOKE_SITE_MAX + 1 };
	struct textpoke_span span = { .addr = POOL, .len = 100 };

	start();
	assert_fails(
		feed((struct textpoke_record){ .type = TEXTPOKE_SITES }, &site, sizeof(site), ""),
		"malformed");
	assert_fails(
		feed((struct textpoke_record){ .type = TEXTPOKE_IMAGE }, &span, sizeof(span), ""),
		"malformed");
	assert_ok(feed((struct textpoke_record){ .type = 200 }, &span, sizeof(span), ""));
	ck_assert_uint_eq(nr_seen, 0);
}

START_TEST(a_trampoline_that_ftrace_updates_names_the_cause)
{
	struct textpoke_site site = { .addr = POOL + 0x94, .len = 5 };

	start();
	feed_region(TEXTPOKE_REGION_ADD, TEXTPOKE_KIND_TRAMPOLINE, POOL, 4096,
		    "ftrace_trampoline-function_trace_call");
	assert_ok(feed(
		(struct textpoke_record){ .type = TEXTPOKE_SITES, .mechanism = TEXTPOKE_FTRACE },
		&site, sizeof(site), ""));
	ck_assert_str_eq(seen[0].cause, "function_trace_call");
}

START_TEST(a_site_is_patched_for_the_bpf_code_that_it_calls)
{
	static const u8 nop[] = { 0x0f, 0x1f, 0x44, 0, 0 }, jump[] = { 0xe9, 0xfb, 0x0f, 0, 0 };
	struct textpoke_site site = { .addr = POOL - 4096, .len = 5 };

	start();
	feed_region(TEXTPOKE_REGION_ADD, TEXTPOKE_KIND_BPF_IMAGE, POOL, 4096, "bpf_dispatcher_xdp");
	memcpy(site.old_bytes, _i ? jump : nop, site.len);
	memcpy(site.new_bytes, _i ? nop : jump, site.len);
	assert_ok(
		feed((struct textpoke_record){ .type = TEXTPOKE_SITES, .mechanism = TEXTPOKE_BPF },
		     &site, sizeof(site), ""));
	ck_assert_str_eq(seen[0].cause, "bpf_dispatcher_xdp");
}

START_TEST(a_long_operation_keeps_its_number_among_many_others)
{
	struct textpoke_record tracer = {
		.type = TEXTPOKE_SITES, .op = 1, .pid = 7, .mechanism = TEXTPOKE_FTRACE
	};
	struct textpoke_record other = { .type = TEXTPOKE_SITES,
					 .pid = 8,
					 .mechanism = TEXTPOKE_JUMP_LABEL };
	struct textpoke_site site = { .addr = POOL, .len = 1 };
	u64 op;

	start();
	assert_ok(feed(tracer, &site, sizeof(site), ""));
	op = seen[0].op;
	for (other.op = 2; other.op < 5000; other.op++)
		assert_ok(feed(other, &site, sizeof(site), ""));
	assert_ok(feed(tracer, &site, sizeof(site), ""));
	ck_assert_uint_eq(seen[0].op, op);
}

/* Modules of one to three pages, with one of a few names and contents, and holes between. */
static void invent(struct state *kernel, u64 seed)
{
	static const char *const names[] = { "a", "b", "c", "d", "e", "f", "g", "h" };
	u8 page[MEMORY_PAGE];

	assert_ok(state_init(kernel, STATE_MEMORY | STATE_SYMBOLS));
	for (u64 slot = 0; slot < PAGES / 4; slot++) {
		struct region region = { POOL + slot * 4 * MEMORY_PAGE,
					 random_below(&seed, 3) * MEMORY_PAGE, REGION_MODULE, 0,
					 names[slot] };
		struct symbol symbol = { region.addr, names[slot], 't' };

		if (!region.size)
			continue;
		assert_ok(regions_add(kernel->regions, &region));
		assert_ok(symbols_add(kernel->symbols, region.name, &symbol, 1));
		for (u64 at = 0; at < region.size; at += MEMORY_PAGE) {
			memset(page, 0x90, sizeof(page));
			for (u64 i = random_below(&seed, 40); i--;)
				page[random_below(&seed, sizeof(page))] = (u8)random_next(&seed);
			assert_ok(
				memory_write(kernel->memory, region.addr + at, page, sizeof(page)));
		}
	}
}

static int apply_resync(const struct event *event, void *replayed)
{
	const struct poke *poke = event->pokes.items;
	u8 old[MEMORY_PAGE];

	ck_assert_int_eq(event->mechanism, TEXTPOKE_RESYNC);
	if (event->type == EVENT_POKES && poke->old)
		expect(memory_read(((struct state *)replayed)->memory, poke->addr, old,
				   poke->len) == poke->len &&
			       !memcmp(old, poke->old, poke->len),
		       "wrong old bytes");
	return state_apply(replayed, event);
}

START_TEST(a_resync_takes_any_state_to_any_other)
{
	struct state journal, replayed, kernel;
	char expected[PLACE_MAX], found[PLACE_MAX];

	invent(&journal, (u64)_i);
	invent(&replayed, (u64)_i);
	invent(&kernel, (u64)_i + 1000);
	assert_ok(resync(&journal, &kernel, NULL, apply_resync, &replayed));

	for (u64 addr = POOL; addr < POOL + (u64)PAGES * MEMORY_PAGE; addr += MEMORY_PAGE) {
		const u8 *a = memory_page(kernel.memory, addr),
			 *b = memory_page(replayed.memory, addr);

		ck_assert(a ? b && !memcmp(a, b, MEMORY_PAGE) : !b);
		ck_assert_str_eq(state_name(&replayed, addr, found),
				 state_name(&kernel, addr, expected));
	}
}

UNIT_SUITE(live)
{
	tcase_add_test(tests, freeing_ends_inner_regions_first_and_spares_the_pool);
	tcase_add_test(tests, a_tail_call_that_is_filled_in_at_once_is_part_of_loading);
	tcase_add_test(tests, pages_that_return_to_their_pool_end_the_module_in_them);
	tcase_add_test(tests, a_page_of_slots_does_not_outlast_its_reuse);
	tcase_add_test(tests, the_optimiser_works_for_the_task_that_armed_the_probe);
	tcase_add_test(tests, malformed_records_are_refused_and_unknown_ones_skipped);
	tcase_add_test(tests, a_trampoline_that_ftrace_updates_names_the_cause);
	tcase_add_loop_test(tests, a_site_is_patched_for_the_bpf_code_that_it_calls, 0, 2);
	tcase_add_test(tests, a_long_operation_keeps_its_number_among_many_others);
	tcase_add_loop_test(tests, a_resync_takes_any_state_to_any_other, 0, 8);
}

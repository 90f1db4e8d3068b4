// SPDX-License-Identifier: GPL-2.0-only
/* The image command against a model: two flat arrays, and which of their pages are in use. */
#include <fcntl.h>
#include <libelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "export/image.h"
#include "synth/synth.h"
#include "unit.h"

#define AREA  SYNTH_MODULES_SIZE
#define PAGE  4096
#define TIMES 1000

static struct {
	u8 bytes[2 * AREA];
	bool used[2 * AREA / PAGE];
} model;

typedef VECTOR(u64) u64_vector;

static u64 times[TIMES];
static size_t nr_checked, nr_freed;

static size_t model_offset(u64 addr)
{
	return addr >= SYNTH_MODULES ? addr - SYNTH_MODULES + AREA : addr - SYNTH_TEXT;
}

static void model_apply(const struct event *event)
{
	const struct region *region = &event->region;

	for (size_t i = 0; event->type == EVENT_POKES && i < event->pokes.count; i++) {
		const struct poke *poke = &event->pokes.items[i];
		size_t at = model_offset(poke->addr);

		memcpy(model.bytes + at, poke->new, poke->len);
		for (size_t page = at / PAGE; page <= (at + poke->len - 1) / PAGE; page++)
			model.used[page] = true;
	}
	if (event->type == EVENT_REGION_DEL && region->kind == REGION_MODULE) {
		memset(&model.used[model_offset(region->addr) / PAGE], 0, region->size / PAGE);
		nr_freed++;
	}
}

static void assert_image_is_model(u64 time)
{
	size_t unseen = 0, count;
	char command[256];
	Elf *elf;
	int fd;

	snprintf(command, sizeof(command),
		 "exec \"$TEXTPOKE\" image history -o image --at %" PRIu64 ".%09" PRIu64,
		 time / NSEC_PER_SEC, time % NSEC_PER_SEC);
	expect(!system(command), "%s failed", command); /* NOLINT(cert-env33-c) */
	fd = open("image", O_RDONLY | O_CLOEXEC);
	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	expect(elf && !elf_getphdrnum(elf, &count), "%s", elf_errmsg(-1));
	for (size_t page = 0; page < ARRAY_SIZE(model.used); page++)
		unseen += model.used[page];
	for (const Elf64_Phdr *segment = elf64_getphdr(elf); count--; segment++) {
		size_t at = model_offset(segment->p_vaddr), pages = segment->p_filesz / PAGE;

		expect(!memchr(&model.used[at / PAGE], 0, pages), "%s: freed code", command);
		expect(!memcmp(elf_rawfile(elf, NULL) + segment->p_offset, model.bytes + at,
			       segment->p_filesz),
		       "%s: wrong bytes", command);
		unseen -= pages;
	}
	expect(!unseen, "%s: code is missing", command);
	elf_end(elf);
	close(fd);
	unlink("image");
}

static int check_then_apply(const struct event *event, void *)
{
	while (nr_checked < TIMES && times[nr_checked] < event->time)
		assert_image_is_model(times[nr_checked++]);
	model_apply(event);
	return 0;
}

static int note_time(const struct event *event, void *context)
{
	u64_vector *stamps = context;

	return event->baseline ? 0 : vector_push(stamps, event->time);
}

static int compare_times(const void *left, const void *right)
{
	const u64 *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Half are at an event or a nanosecond before one, where an error would show. */
static void choose_times(const struct synth_options *options)
{
	u64_vector stamps = {};
	u64 seed = options->seed;

	assert_ok(synth_run(options, note_time, &stamps));
	for (size_t i = 0; i < TIMES; i++) {
		const u64 *stamp = &stamps.items[random_below(&seed, stamps.count - 1)];

		times[i] = i % 2 ? *stamp + random_below(&seed, stamp[1] - *stamp) :
				   *stamp - i / 2 % 2;
	}
	qsort(times, TIMES, sizeof(*times), compare_times);
	free(stamps.items);
}

/* An x86-64 file, and an arm64 directory of several segments. */
START_TEST(image_equals_the_model_at_random_times)
{
	struct synth_options options = { .seed = 7 + _i, .sites = 25000, .arm64 = _i };
	struct store_limits limits = { .size = 1 << 20 };

	elf_version(EV_CURRENT);
	assert_ok(synth_write(&options, "history", _i ? &limits : NULL));
	ck_assert(!_i ||
		  !access("history/00000003-b0070000000000000000000000000008.journal", F_OK));
	choose_times(&options);
	assert_ok(synth_run(&options, check_then_apply, NULL));
	ck_assert_uint_eq(nr_checked, TIMES);
	ck_assert_uint_gt(nr_freed, 50);
}

/* A program lies between two filters, whose bytes may be stale. */
START_TEST(a_thinned_image_has_named_code_alone)
{
	const struct region regions[] = {
		{ SYNTH_MODULES, 2 * PAGE, REGION_POOL, 0, POOL_NAME },
		{ SYNTH_MODULES + 64, 64, REGION_BPF_JIT, 0, "bpf_jit" },
		{ SYNTH_MODULES + PAGE - 10, 30, REGION_BPF_PROG, 1, "bpf_prog_0_p" },
	};
	struct poke poke = { SYNTH_MODULES, 2 * PAGE, NULL, model.bytes };
	int fd = open("image", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	const Elf64_Phdr *segment;
	struct identity identity;
	struct state state;
	size_t count;
	Elf *elf;

	for (size_t i = 0; i < poke.len; i++)
		model.bytes[i] = i % 251;
	synth_identity(&(struct synth_options){}, &identity);
	assert_ok(state_init(&state, STATE_MEMORY | STATE_SYMBOLS));
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		assert_ok(state_apply(
			&state, &(struct event){ .type = EVENT_REGION_ADD, .region = regions[i] }));
	assert_ok(
		state_apply(&state, &(struct event){ .type = EVENT_POKES, .pokes = { 1, &poke } }));
	assert_ok(state_apply(&state, &(struct event){ .type = EVENT_THINNED, .thinned = true }));
	assert_ok(image_write(&state, &identity, &(struct image_options){}, fd));

	elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	ck_assert(elf && !elf_getphdrnum(elf, &count) && count == 1);
	segment = elf64_getphdr(elf);
	ck_assert(segment->p_vaddr == regions[2].addr && segment->p_filesz == regions[2].size);
	ck_assert_mem_eq(elf_rawfile(elf, NULL) + segment->p_offset, model.bytes + PAGE - 10, 30);
	elf_end(elf);
	close(fd);
	state_free(&state);
}

UNIT_SUITE(image)
{
	tcase_add_test(tests, a_thinned_image_has_named_code_alone);
	tcase_add_loop_test(tests, image_equals_the_model_at_random_times, 0, 2);
}

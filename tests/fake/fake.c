// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>

#include "fake/fake.h"
#include "model/names.h"
#include "synth/random.h"

#define MODULES	    UINT64_C(0xffffffffc0000000)
#define FOREIGN	    UINT64_C(0xffffffffc0200000)
#define FILTER_SIZE (MEMORY_PAGE / FAKE_FILTERS)
#define TRAP	    0xcc

#define must(call)               \
	do {                     \
		if ((call) != 0) \
			abort(); \
	} while (0)

static const char *const module_names[FAKE_MODULES] = { "a", "b", "c", "d" };

static struct fake *fake_of(struct target *target)
{
	return container_of(target, struct fake, target);
}

static u64 tick(struct fake *fake)
{
	return fake->time += 1000;
}

void fake_send(struct fake *fake, struct textpoke_record *record)
{
	bool is_change = record->type >= TEXTPOKE_SITES && record->type <= TEXTPOKE_REGION_DEL;

	record->seq = ++fake->seq;
	fake->changes += is_change;
	if (fake->subscribed && !fake->overflow.since &&
	    fake->queue.count - fake->next < FAKE_ROOM) {
		must(vector_reserve(&fake->queue, 1));
		fake->queue.items[fake->queue.count++] = record;
		return;
	}
	if (fake->subscribed && !fake->overflow.since)
		fake->overflow = (struct textpoke_lost){ .since = fake->time - 1 };
	fake->overflow.count += is_change;
	free(record);
}

/* As from a later module, whose header is longer. */
static struct textpoke_record *make_record(struct textpoke_record header, const void *body,
					   size_t size, const char *name)
{
	struct textpoke_record *record;

	header.header_size = sizeof(header) + 16;
	header.body_size = size;
	header.name_size = strlen(name);
	header.size = roundup(header.header_size + size + header.name_size, 8);
	header.pid = header.tid = 7;
	record = calloc(1, header.size);
	if (!record)
		abort();
	*record = header;
	memcpy(mempcpy((u8 *)record + header.header_size, body, size), name, header.name_size);
	return record;
}

void fake_report(struct fake *fake, struct textpoke_record header, const void *body, size_t size,
		 const char *name)
{
	header.time = tick(fake);
	fake_send(fake, make_record(header, body, size, name));
}

void fake_lose(struct fake *fake)
{
	struct textpoke_lost lost = { .since = fake->time, .reason = TEXTPOKE_LOST_MISSED };

	fake_report(fake, (struct textpoke_record){ .type = TEXTPOKE_LOST }, &lost, sizeof(lost),
		    "");
}

static void report_region(struct fake *fake, enum textpoke_type type, struct textpoke_region region,
			  const char *name)
{
	u8 mechanism = *name ? TEXTPOKE_MODULE : TEXTPOKE_BPF;

	fake_report(fake, (struct textpoke_record){ .type = type, .mechanism = mechanism }, &region,
		    sizeof(region), name);
}

/* With @name NULL it is not reported. */
static void write_code(struct fake *fake, u64 addr, u32 len, bool traps, const char *name)
{
	struct {
		struct textpoke_span span;
		u8 bytes[MEMORY_PAGE];
	} image = { .span = { addr, len, 0 } };

	for (u32 i = 0; i < len; i++)
		image.bytes[i] = traps ? TRAP : random_below(&fake->seed, 4);
	must(memory_write(fake->memory, addr, image.bytes, len));
	if (name)
		fake_report(fake, (struct textpoke_record){ .type = TEXTPOKE_IMAGE }, &image,
			    sizeof(image.span) + len, name);
}

u64 fake_module_text(unsigned int index)
{
	return MODULES + UINT64_C(2) * index * MEMORY_PAGE;
}

/* Each build of a module has its function in another place. */
static struct symbol module_symbol(const struct fake *fake, unsigned int index)
{
	return (struct symbol){ fake_module_text(index) + fake->builds[index], "function", 't' };
}

void fake_toggle_module(struct fake *fake, unsigned int index)
{
	struct textpoke_region text = { fake_module_text(index), MEMORY_PAGE, TEXTPOKE_KIND_MODULE,
					0 };
	char packed[] = "--------tfunction";
	u64 addr;

	if (fake->builds[index]) {
		fake->builds[index] = 0;
		memory_forget(fake->memory, text.addr, text.size);
		report_region(fake, TEXTPOKE_REGION_DEL, text, "");
		return;
	}
	fake->builds[index] = 1 + fake->seq % (MEMORY_PAGE - 1);
	report_region(fake, TEXTPOKE_REGION_ADD, text, module_names[index]);
	write_code(fake, text.addr, MEMORY_PAGE, false, module_names[index]);
	addr = module_symbol(fake, index).addr;
	memcpy(packed, &addr, sizeof(addr));
	fake_report(fake, (struct textpoke_record){ .type = TEXTPOKE_SYMBOLS }, packed,
		    sizeof(packed), module_names[index]);
}

/* A freed filter's bytes stay as they are, so only its record tells that it has gone. */
void fake_toggle_filter(struct fake *fake, unsigned int index)
{
	struct textpoke_region binary = { FAKE_POOL + (u64)index * FILTER_SIZE, FILTER_SIZE,
					  TEXTPOKE_KIND_BPF_JIT, 0 };

	fake->filters[index] = !fake->filters[index];
	report_region(fake, fake->filters[index] ? TEXTPOKE_REGION_ADD : TEXTPOKE_REGION_DEL,
		      binary, "");
	if (fake->filters[index])
		write_code(fake, binary.addr, FILTER_SIZE, false, "");
}

static void patch_site(struct fake *fake)
{
	struct textpoke_site site = {
		.addr = FAKE_TEXT + random_below(&fake->seed, FAKE_TEXT_SIZE / 2 / 8) * 8,
		.len = 5,
	};

	memory_read(fake->memory, site.addr, site.old_bytes, site.len);
	memset(site.new_bytes, site.old_bytes[0] + 1, site.len);
	memory_patch(fake->memory, site.addr, site.new_bytes, site.len);
	fake_report(fake,
		    (struct textpoke_record){ .type = TEXTPOKE_SITES,
					      .mechanism = TEXTPOKE_JUMP_LABEL },
		    &site, sizeof(site), "");
}

void fake_change(struct fake *fake)
{
	u64 choice = random_below(&fake->seed, 8);

	if (!choice)
		fake_toggle_module(fake, random_below(&fake->seed, FAKE_MODULES));
	else if (choice < 4)
		fake_toggle_filter(fake, random_below(&fake->seed, FAKE_FILTERS));
	else
		patch_site(fake);
}

void fake_invert(struct fake *fake, u64 addr)
{
	u8 byte = 0;

	memory_read(fake->memory, addr, &byte, 1);
	byte = ~byte;
	memory_patch(fake->memory, addr, &byte, 1);
}

void fake_toggle_foreign(struct fake *fake)
{
	fake->foreign = !fake->foreign;
	if (fake->foreign)
		write_code(fake, FOREIGN, MEMORY_PAGE, false, NULL);
	else
		memory_forget(fake->memory, FOREIGN, MEMORY_PAGE);
}

static void keep_busy(struct fake *fake)
{
	if (fake->busy && random_below(&fake->seed, 2))
		fake_change(fake);
}

static int list_ranges(struct target *target, struct ranges *ranges)
{
	struct fake *fake = fake_of(target);
	struct code_range range = { FAKE_TEXT, FAKE_TEXT_SIZE, REGION_KERNEL, "" };

	keep_busy(fake);
	if (!fake->hides_code)
		must(vector_push(&ranges->pages, range));
	for (unsigned int i = 0; i < FAKE_MODULES; i++) {
		if (!fake->builds[i])
			continue;
		range = (struct code_range){ fake_module_text(i), MEMORY_PAGE, REGION_POOL, "" };
		must(vector_push(&ranges->pages, range));
		range.kind = REGION_MODULE;
		snprintf(range.name, sizeof(range.name), "%s", module_names[i]);
		must(vector_push(&ranges->modules, range));
	}
	must(vector_push(&ranges->pages,
			 (struct code_range){ FAKE_POOL, MEMORY_PAGE, REGION_POOL, "" }));
	if (fake->foreign)
		must(vector_push(&ranges->pages,
				 (struct code_range){ FOREIGN, MEMORY_PAGE, REGION_POOL, "" }));
	return 0;
}

static int read_code(struct target *target, u64 addr, void *bytes, size_t len)
{
	struct fake *fake = fake_of(target);

	fake->surveys += addr == FAKE_TEXT;
	if (fake->unreadable)
		return fail(EIO, "the fake kernel cannot be read");
	keep_busy(fake);
	memset(bytes, 0, len);
	memory_read(fake->memory, addr, bytes, len);
	keep_busy(fake);
	return 0;
}

static int list_symbols(struct target *target, const struct ranges *ranges, symbol_sink *sink,
			void *context)
{
	struct fake *fake = fake_of(target);

	must(sink(&(struct symbol){ FAKE_TEXT, "_stext", 'T' }, "", context));
	vector_for_each(text, &ranges->modules) {
		unsigned int index = (text->addr - MODULES) / MEMORY_PAGE / 2;
		struct symbol symbol = module_symbol(fake, index);

		if (fake->builds[index])
			must(sink(&symbol, text->name, context));
	}
	return 0;
}

static int list_programs(struct target *, region_sink *, void *)
{
	return 0;
}

static int read_clocks(struct target *target, struct textpoke_clocks *clocks)
{
	u64 now = tick(fake_of(target));

	*clocks = (struct textpoke_clocks){ now, now, now, now, now, now };
	return 0;
}

static int barrier(struct target *target, struct textpoke_barrier *barrier)
{
	barrier->settled = barrier->started = fake_of(target)->seq;
	return 0;
}

static int is_blind(struct target *)
{
	return 0;
}

static int subscribe(struct target *target, u32, bool)
{
	struct fake *fake = fake_of(target);

	fake->subscribed = true;
	fake->delivered = ++fake->seq;
	return 0;
}

static int next_record(struct target *target, const struct textpoke_record **record)
{
	struct fake *fake = fake_of(target);

	free(fake->lent);
	fake->lent = NULL;
	if (fake->next < fake->queue.count) {
		fake->lent = fake->queue.items[fake->next++];
	} else if (fake->overflow.since) {
		fake->lent = make_record((struct textpoke_record){ .type = TEXTPOKE_LOST,
								   .seq = fake->seq,
								   .time = fake->overflow.since },
					 &fake->overflow, sizeof(fake->overflow), "");
		fake->overflow.since = 0;
	} else {
		return 0;
	}
	fake->delivered = fake->lent->seq;
	*record = fake->lent;
	return 1;
}

static u64 delivered(struct target *target)
{
	return fake_of(target)->delivered;
}

static bool sleep_for(struct target *target, enum wake wake, int, int ms)
{
	struct fake *fake = fake_of(target);
	u64 end = ms < 0 ? UINT64_MAX : fake->time + (u64)ms * NSEC_PER_MSEC;

	if (wake == WAKE_IF_FILLING || fake->delivered == fake->seq)
		fake->time = MAX(fake->time, MIN(end, fake->wake_at));
	return tick(fake) >= fake->wake_at;
}

static int post(struct target *target, const struct textpoke_message *message)
{
	fake_report(fake_of(target), (struct textpoke_record){ .type = TEXTPOKE_MESSAGE }, message,
		    sizeof(*message), "");
	return 0;
}

void fake_run(struct fake *fake, struct recorder *recorder, u64 duration)
{
	fake->wake_at = fake->time + duration;
	recorder_run(recorder, -1);
}

void fake_unsubscribe(struct fake *fake)
{
	while (fake->next < fake->queue.count)
		free(fake->queue.items[fake->next++]);
	fake->subscribed = false;
	fake->overflow.since = 0;
}

void fake_open(struct fake *fake, u64 seed)
{
	static const struct target_ops ops = {
		.ranges = list_ranges,
		.read = read_code,
		.symbols = list_symbols,
		.programs = list_programs,
		.clocks = read_clocks,
		.barrier = barrier,
		.is_blind = is_blind,
		.subscribe = subscribe,
		.next = next_record,
		.seq = delivered,
		.wait = sleep_for,
		.post = post,
	};

	*fake = (struct fake){
		.target.ops = &ops,
		.target.identity = { .machine = EM_X86_64,
				     .page_size = MEMORY_PAGE,
				     .stext = FAKE_TEXT,
				     .boot_id = "0123456789abcdef0123456789abcdef" },
		.seed = seed,
		.time = NSEC_PER_SEC,
	};
	must(memory_open(&fake->memory));
	for (u64 at = 0; at < FAKE_TEXT_SIZE; at += MEMORY_PAGE)
		write_code(fake, FAKE_TEXT + at, MEMORY_PAGE, false, NULL);
	write_code(fake, FAKE_POOL, MEMORY_PAGE, true, NULL);
}

void fake_close(struct fake *fake)
{
	fake_unsubscribe(fake);
	free(fake->lent);
	free(fake->queue.items);
	memory_close(fake->memory);
}

const char *fake_compare(const struct fake *fake, const struct state *state)
{
	static char difference[64];
	const u8 *page, *replayed;
	struct place place;

	for (u64 addr = 0; (page = memory_next_page(fake->memory, &addr)); addr += MEMORY_PAGE) {
		replayed = memory_page(state->memory, addr);
		snprintf(difference, sizeof(difference), "the page at %#" PRIx64, addr);
		if (!replayed || memcmp(page, replayed, MEMORY_PAGE) != 0)
			return difference;
	}
	for (unsigned int i = 0; i < FAKE_MODULES; i++) {
		bool known = state_locate(state, module_symbol(fake, i).addr, &place);

		if (known != !!fake->builds[i])
			return "which modules are loaded";
		if (known && (place.offset || strcmp(place.name, "function") != 0))
			return "a module's symbols";
	}
	return NULL;
}

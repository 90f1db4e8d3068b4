// SPDX-License-Identifier: GPL-2.0-only
#include <elf.h>
#include <stdio.h>
#include <string.h>

#include "synth/kernel.h"
#include "synth/random.h"
#include "synth/synth.h"

#define BATCH	       256
#define KEY_DATA       (SYNTH_TEXT + (64U << 20))
#define KEY_SITES      70
#define SLOTS	       6
#define MODULE_SPACING (128U << 10)
#define POOL	       (SYNTH_MODULES + SLOTS * MODULE_SPACING)
#define PROGRAM_MAX    640U
#define FLUSH_INTERVAL (250 * NSEC_PER_MSEC)

/* A module or a BPF program; it is absent while its size is 0. */
struct tenant {
	struct region region;
	char name[32];
};

struct synth {
	const struct synth_options *options;
	event_sink *sink;
	void *context;
	int err;
	u64 seed, sites, clocks_time;
	struct event event;
	char cause[32];
	struct code kernel;
	struct tenant modules[SLOTS], programs[SLOTS];
};

void synth_identity(const struct synth_options *options, struct identity *identity)
{
	*identity = (struct identity){
		.machine = options->arm64 ? EM_AARCH64 : EM_X86_64,
		.page_size = 4096,
		.stext = SYNTH_TEXT,
		.release = "6.12.0-synth",
		.version = "#1 SMP",
		.hostname = "synth",
		.build_id = "00112233445566778899aabbccddeeff00112233",
	};
	snprintf(identity->boot_id, sizeof(identity->boot_id), "b007%028" PRIx64, options->seed);
}

static void send(struct synth *synth, enum event_type type)
{
	struct event *event = &synth->event;

	event->type = type;
	if (!event->baseline) {
		event->seq++;
		event->time += 1000 + random_below(&synth->seed, 2000);
	}
	synth->sites += type == EVENT_POKES ? event_changes(event) : 0;
	if (!synth->err)
		synth->err = synth->sink(event, synth->context);
}

/* As the module does, every ten seconds while there are changes. */
static void send_clocks(struct synth *synth)
{
	u64 now = synth->event.time, wall = SYNTH_BOOT_TIME + now;
	struct event event = {
		.type = EVENT_CLOCK,
		.baseline = synth->event.baseline,
		.seq = synth->event.seq,
		.time = now,
		.op = synth->event.op,
		.clocks = { now, now, now, now, wall, wall },
	};

	synth->clocks_time = now;
	synth->err = synth->err ?: synth->sink(&event, synth->context);
}

static void begin(struct synth *synth, enum textpoke_mechanism mechanism,
		  enum textpoke_action action, const char *cause)
{
	static const struct task tasks[] = { { 412, 412, "sysctl" },
					     { 431, 433, "perf" },
					     { 502, 502, "bash" },
					     { 77, 77, "kworker/1:2" } };
	static const u64 pauses[] = { [SYNTH_MIXED] = 100 * NSEC_PER_MSEC,
				      [SYNTH_TRACER] = 5 * NSEC_PER_SEC,
				      [SYNTH_KEYS] = NSEC_PER_MSEC,
				      [SYNTH_FLIP] = 100 * NSEC_PER_MSEC };
	u64 pause = synth->options->pause ?: pauses[synth->options->workload];
	u64 dice = random_next(&synth->seed);
	struct event *event = &synth->event;

	event->time += pause / 2 + (dice >> 8) % pause;
	if (event->time - synth->clocks_time >= 10 * NSEC_PER_SEC)
		send_clocks(synth);
	event->op++;
	event->mechanism = mechanism;
	event->action = action;
	event->cause = cause;
	event->cpu = dice & 3;
	event->task = tasks[dice >> 2 & 3];
}

static void send_pokes(struct synth *synth, const struct poke *pokes, size_t count)
{
	synth->event.pokes.items = pokes;
	synth->event.pokes.count = count;
	send(synth, EVENT_POKES);
}

static void send_region(struct synth *synth, enum event_type type, const struct region *region)
{
	synth->event.region = *region;
	send(synth, type);
}

static void send_bytes(struct synth *synth, u64 addr, const u8 *bytes, size_t size)
{
	for (size_t at = 0; at < size; at += POKE_MAX)
		send_pokes(synth,
			   &(struct poke){ addr + at, MIN(size - at, POKE_MAX), NULL, bytes + at },
			   1);
}

static void send_code(struct synth *synth, const struct code *code, const char *module)
{
	synth->event.symbols.module = module;
	synth->event.symbols.items = code->symbols.items;
	synth->event.symbols.count = code->symbols.count;
	send(synth, EVENT_SYMBOLS);
	send_bytes(synth, code->addr, code->bytes.items, code->bytes.count);
}

/* Every @stride-th of @list, from @first. */
static void flip(struct synth *synth, toggles *list, size_t first, size_t stride)
{
	struct poke pokes[BATCH];
	size_t count = 0;

	for (size_t i = first; i < list->count; i += stride) {
		struct toggle *site = &list->items[i];

		site->on = !site->on;
		pokes[count++] = (struct poke){ site->addr, site->len, site->bytes[!site->on],
						site->bytes[site->on] };
		if (count == BATCH || i + stride >= list->count) {
			send_pokes(synth, pokes, count);
			count = 0;
		}
	}
}

static void flip_tracer(struct synth *synth)
{
	begin(synth, TEXTPOKE_FTRACE,
	      synth->kernel.entries.items[0].on ? TEXTPOKE_OFF : TEXTPOKE_ON,
	      "function_trace_call");
	flip(synth, &synth->kernel.entries, 0, 1);
}

/* The even sites each have a key of their own, and the odd ones share a few. */
static void flip_key(struct synth *synth, size_t site, size_t stride)
{
	toggles *jumps = &synth->kernel.jumps;

	snprintf(synth->cause, sizeof(synth->cause), "key_%zu", site);
	begin(synth, TEXTPOKE_JUMP_LABEL, jumps->items[site].on ? TEXTPOKE_OFF : TEXTPOKE_ON,
	      synth->cause);
	flip(synth, jumps, site, stride);
}

static void flip_small_key(struct synth *synth, size_t choices)
{
	size_t count = synth->kernel.jumps.count;

	flip_key(synth, 2 * random_below(&synth->seed, MIN(choices, count / 2)), count);
}

static void flip_large_key(struct synth *synth)
{
	size_t keys = MAX(synth->kernel.jumps.count / 2 / KEY_SITES, 2);

	flip_key(synth, 1 + 2 * random_below(&synth->seed, keys), 2 * keys);
}

static bool evict(struct synth *synth, struct tenant *tenant, enum textpoke_mechanism mechanism)
{
	if (!tenant->region.size)
		return false;
	begin(synth, mechanism, TEXTPOKE_FREED, tenant->name);
	send_region(synth, EVENT_REGION_DEL, &tenant->region);
	tenant->region.size = 0;
	return true;
}

static void turn_module(struct synth *synth)
{
	u64 slot = random_below(&synth->seed, SLOTS);
	struct tenant *module = &synth->modules[slot];
	struct code code;

	if (evict(synth, module, TEXTPOKE_MODULE))
		return;
	snprintf(module->name, sizeof(module->name), "mod%" PRIu64, synth->event.op);
	code_make(&code, SYNTH_MODULES + slot * MODULE_SPACING,
		  10 + random_below(&synth->seed, 150), "mod_", synth->options->arm64,
		  &synth->seed);
	module->region =
		(struct region){ code.addr, code.bytes.count, REGION_MODULE, 0, module->name };
	begin(synth, TEXTPOKE_MODULE, TEXTPOKE_LOADED, module->name);
	send_region(synth, EVENT_REGION_ADD, &module->region);
	send_code(synth, &code, module->name);
	flip(synth, &code.jumps, 0, 1);
	code_free(&code);
}

static void turn_program(struct synth *synth)
{
	u64 slot = random_below(&synth->seed, SLOTS), id = synth->event.op + 1;
	struct tenant *program = &synth->programs[slot];
	struct code code;

	if (evict(synth, program, TEXTPOKE_BPF))
		return;
	snprintf(program->name, sizeof(program->name), "bpf_prog_%" PRIu64, id);
	code_make(&code, POOL + slot * PROGRAM_MAX, 2, "bpf_", synth->options->arm64, &synth->seed);
	program->region = (struct region){ code.addr, code.symbols.items[1].addr - code.addr,
					   REGION_BPF_PROG, id, program->name };
	begin(synth, TEXTPOKE_BPF, TEXTPOKE_LOADED, program->name);
	send_region(synth, EVENT_REGION_ADD, &program->region);
	send_bytes(synth, code.addr, code.bytes.items, program->region.size);
	code_free(&code);
}

static void lose_and_resync(struct synth *synth)
{
	struct textpoke_lost lost = { .since = synth->event.time, .count = 7 };

	begin(synth, TEXTPOKE_RESYNC, TEXTPOKE_NO_ACTION, NULL);
	synth->event.time += NSEC_PER_SEC;
	synth->event.lost = lost;
	send(synth, EVENT_LOST);
	flip(synth, &synth->kernel.jumps, 0, synth->kernel.jumps.count);
	send(synth, EVENT_RESYNCED);
}

static void operate(struct synth *synth)
{
	enum synth_workload workload = synth->options->workload;
	u64 dice = random_below(&synth->seed, workload == SYNTH_MIXED ? 100 : 100000);

	if (workload == SYNTH_FLIP)
		flip_small_key(synth, 1);
	else if (workload == SYNTH_TRACER || (workload == SYNTH_MIXED && dice >= 98))
		flip_tracer(synth);
	else if (dice < 10)
		turn_module(synth);
	else if (dice < 25)
		turn_program(synth);
	else if (dice < 40)
		flip_large_key(synth);
	else
		flip_small_key(synth, 200);
}

static void send_baseline(struct synth *synth)
{
	static const u8 empty[4096];
	struct code *kernel = &synth->kernel;

	synth->event = (struct event){ .baseline = true, .seq = 1000, .time = SYNTH_START };
	send_clocks(synth);
	send_region(
		synth, EVENT_REGION_ADD,
		&(struct region){ SYNTH_TEXT, kernel->bytes.count, REGION_KERNEL, 0, "kernel" });
	send_region(synth, EVENT_REGION_ADD,
		    &(struct region){ POOL, sizeof(empty), REGION_POOL, 0, "" });
	send_code(synth, kernel, "");
	send_bytes(synth, POOL, empty, sizeof(empty));
	synth->event.baseline = false;
}

int synth_run(const struct synth_options *options, event_sink *sink, void *context)
{
	struct synth synth = { options, sink, context, .seed = options->seed };
	bool gap = options->gap;

	code_make(&synth.kernel, SYNTH_TEXT, options->functions ?: SYNTH_SMALL, "", options->arm64,
		  &synth.seed);
	code_add_symbol(&synth.kernel, SYNTH_TEXT, 'T', "_stext");
	code_add_symbol(&synth.kernel, SYNTH_TEXT + synth.kernel.bytes.count, 'T', "_etext");
	for (size_t i = 0; i < 400; i++)
		code_add_symbol(&synth.kernel, KEY_DATA + 16 * i, 'b', "key_%zu", i);
	send_baseline(&synth);
	while (!synth.err && synth.sites < options->sites) {
		operate(&synth);
		if (gap && synth.sites >= options->sites / 2) {
			lose_and_resync(&synth);
			gap = false;
		}
	}
	code_free(&synth.kernel);
	return synth.err;
}

struct output {
	struct store *store; /* or else a single file */
	struct writer *writer;
	struct state baseline;
	u64 flushed;
};

static int flush(struct output *output)
{
	struct store *store = output->store;
	int err;

	if (!store)
		return writer_flush(output->writer, false);
	err = store_writer(store) ? writer_flush(store_writer(store), false) :
				    store_begin(store, &output->baseline);
	return err < 0 ? err : store_maintain(store);
}

static int write_event(const struct event *event, void *context)
{
	struct output *output = context;
	int err = 0;

	if (event->baseline && output->store)
		return state_apply(&output->baseline, event);
	if (event->time - output->flushed >= FLUSH_INTERVAL) {
		output->flushed = event->time;
		err = flush(output);
	}
	if (err)
		return err;
	return output->store ? store_put(output->store, event) : writer_put(output->writer, event);
}

int synth_write(const struct synth_options *options, const char *path,
		const struct store_limits *limits)
{
	struct output output = {};
	struct identity identity;
	int err = state_init(&output.baseline, STATE_MEMORY | STATE_SYMBOLS);

	synth_identity(options, &identity);
	if (!err)
		err = limits ? store_open(&output.store, path, &identity, limits) :
			       writer_open(&output.writer, path, &identity);
	if (!err)
		err = synth_run(options, write_event, &output) ?: flush(&output);
	state_free(&output.baseline);
	return (limits ? store_close(output.store) : writer_close(output.writer)) ?: err;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>

#include "journal/ledger.h"
#include "journal/replay.h"
#include "machine.h"
#include "record/resync.h"
#include "unit.h"

#define POOL_SIZE  (64U << 10)
#define FLOOD_SIZE 2048U

static const u8 nop[] = { 0x0f, 0x1f, 0x44, 0x00, 0x00 }, jump[] = { 0xe9, 0, 0, 0, 0 };

static int record(const struct event *event, void *context)
{
	struct machine *machine = context;

	return machine->deaf ? 0 : store_put(machine->store, event);
}

static void send(struct machine *machine, struct event event)
{
	event.seq = ++machine->seq;
	event.time = machine->time;
	event.op = event_changes(&event) ? machine->op : 0;
	assert_ok(state_apply(&machine->kernel, &event));
	assert_ok(record(&event, machine));
}

static void send_poke(struct machine *machine, struct event event, struct poke poke)
{
	event.type = EVENT_POKES;
	event.pokes.count = 1;
	event.pokes.items = &poke;
	send(machine, event);
}

static void send_region(struct machine *machine, struct event event, enum event_type type,
			struct region region)
{
	event.type = type;
	event.region = region;
	send(machine, event);
}

static const u8 *random_code(struct machine *machine, u32 size)
{
	static u8 code[POKE_MAX];

	for (u32 i = 0; i < size; i++)
		code[i] = random_below(&machine->seed, 256);
	return code;
}

static const u8 *traps(void)
{
	static u8 code[POKE_MAX];

	return code[0] ? code : memset(code, 0xcc, sizeof(code));
}

static void make_kernel(struct machine *machine)
{
	const struct event none = {};

	send_region(machine, none, EVENT_REGION_ADD,
		    (struct region){ SYNTH_TEXT, machine->text_size, REGION_KERNEL, 0, "kernel" });
	for (u32 at = 0; at < machine->text_size; at += MEMORY_PAGE)
		send_poke(machine, none,
			  (struct poke){ SYNTH_TEXT + at, MEMORY_PAGE, NULL,
					 random_code(machine, MEMORY_PAGE) });
	for (unsigned int i = 0; i <= MACHINE_FUNCTIONS; i++) {
		char name[8];
		struct symbol symbol = { machine_site(i), name, 'T' };

		snprintf(name, sizeof(name), "f%u", i);
		send(machine,
		     (struct event){ .type = EVENT_SYMBOLS, .symbols = { "", 1, &symbol } });
		send_poke(machine, none, (struct poke){ symbol.addr, 16, NULL, traps() });
		send_poke(machine, none, (struct poke){ symbol.addr, sizeof(nop), NULL, nop });
	}
	send_region(machine, none, EVENT_REGION_ADD,
		    (struct region){ MACHINE_POOL, POOL_SIZE, REGION_POOL, 0, POOL_NAME });
	for (u32 at = 0; at < POOL_SIZE; at += POKE_MAX)
		send_poke(machine, none,
			  (struct poke){ MACHINE_POOL + at, POKE_MAX, NULL, traps() });
}

void machine_boot(struct machine *machine, const char *boot_id, u64 wall)
{
	struct event clock = { .type = EVENT_CLOCK };

	state_free(&machine->kernel);
	assert_ok(state_init(&machine->kernel, STATE_MEMORY | STATE_SYMBOLS));
	synth_identity(&(struct synth_options){}, &machine->identity);
	snprintf(machine->identity.boot_id, sizeof(machine->identity.boot_id), "%s", boot_id);
	machine->seq = machine->op = 0;
	machine->deaf = true;
	clock.clocks.perf = machine->time;
	clock.clocks.realtime = wall + machine->time;
	send(machine, clock);
	make_kernel(machine);
	ck_assert_int_eq(machine_start(machine), 0);
}

void machine_free(struct machine *machine)
{
	machine_stop(machine);
	state_free(&machine->kernel);
}

int machine_start(struct machine *machine)
{
	int status;

	state_advance(&machine->kernel, ++machine->seq, machine->time, machine->op);
	assert_ok(store_open(&machine->store, MACHINE_DIR, &machine->identity, &machine->limits));
	assert_ok(status = store_begin(machine->store, &machine->kernel));
	machine->deaf = false;
	return status;
}

void machine_stop(struct machine *machine)
{
	assert_ok(store_close(machine->store));
	machine->store = NULL;
	machine->deaf = true;
}

void machine_flush(struct machine *machine)
{
	if (machine->deaf)
		return;
	send(machine, (struct event){ .type = EVENT_MARK });
	assert_ok(writer_flush(store_writer(machine->store), false));
	assert_ok(store_maintain(machine->store));
}

bool machine_flip(struct machine *machine, unsigned int function)
{
	struct event event = { .mechanism = TEXTPOKE_JUMP_LABEL, .cause = "key" };
	u64 addr = machine_site(function);
	bool on = memory_page(machine->kernel.memory, SYNTH_TEXT)[addr - SYNTH_TEXT] == *nop;

	machine->op++;
	event.action = on ? TEXTPOKE_ON : TEXTPOKE_OFF;
	send_poke(machine, event,
		  (struct poke){ addr, sizeof(nop), on ? nop : jump, on ? jump : nop });
	return on;
}

void machine_load(struct machine *machine, u64 addr, u32 size, const char *name)
{
	struct event event = { .mechanism = TEXTPOKE_BPF,
			       .action = TEXTPOKE_LOADED,
			       .cause = name };

	event.task = (struct task){ (u32)machine->op, (u32)machine->op, "anybody" };
	machine->op++;
	send_region(machine, event, EVENT_REGION_ADD,
		    (struct region){ addr, size, REGION_BPF_JIT, 0, "bpf_jit" });
	send_poke(machine, event, (struct poke){ addr, size, NULL, random_code(machine, size) });
	if (name)
		send_region(machine, event, EVENT_REGION_ADD,
			    (struct region){ addr + 8, size - 16, REGION_BPF_PROG, 1, name });
}

void machine_unload(struct machine *machine, u64 addr, u32 size)
{
	struct event event = { .mechanism = TEXTPOKE_BPF, .action = TEXTPOKE_FREED };
	u8 old[POKE_MAX];

	machine->op++;
	memory_read(machine->kernel.memory, addr, old, size);
	send_region(machine, event, EVENT_REGION_DEL,
		    (struct region){ addr, size, REGION_BPF_JIT, 0, "bpf_jit" });
	send_poke(machine, event, (struct poke){ addr, size, old, traps() });
}

void machine_flood(struct machine *machine, u64 bytes)
{
	const u64 addr = MACHINE_POOL + POOL_SIZE / 2;

	for (u64 done = 0; done < bytes; done += FLOOD_SIZE) {
		machine->time += NSEC_PER_MSEC;
		machine_load(machine, addr, FLOOD_SIZE, NULL);
		machine_unload(machine, addr, FLOOD_SIZE);
		machine_flush(machine);
	}
}

void machine_lose(struct machine *machine, u32 reason, u64 since)
{
	machine->deaf = false;
	send(machine, (struct event){ .type = EVENT_LOST, .lost = { since, 0, reason, 0 } });
	machine_flush(machine);
}

void machine_resync(struct machine *machine)
{
	struct replay *replay;

	machine_flush(machine);
	assert_ok(replay_open(&replay, MACHINE_DIR, NULL, STATE_MEMORY));
	assert_ok(replay_advance(replay, REPLAY_END));
	assert_ok(resync(replay_state(replay), &machine->kernel, NULL, record, machine));
	replay_close(replay);
	machine->op = machine->kernel.op;
	send(machine, (struct event){ .type = EVENT_RESYNCED });
	machine_flush(machine);
}

u64 machine_disk_size(void)
{
	struct ledger ledger = { .dir = MACHINE_DIR };

	assert_ok(ledger_update(&ledger));
	free(ledger.entries.items);
	return ledger.size;
}

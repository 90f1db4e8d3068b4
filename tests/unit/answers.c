// SPDX-License-Identifier: GPL-2.0-only
/*
 * Random histories, with gaps, stalls, floods, evictions and reboots, and random
 * questions to the real commands.  The model is a list of what happened.  Where
 * that is in the history the answer must be the model's, and elsewhere it must
 * be a refusal that names the cause.
 */
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "journal/ledger.h"
#include "machine.h"
#include "model/text.h"
#include "print/date.h"
#include "target/identity.h"
#include "trace.h"
#include "unit.h"

#define HISTORIES 9
#define QUESTIONS 60
#define BOOTS_MAX 3
#define CAP	  (256U << 10)
#define NOW	  UINT64_MAX

/* The model's times are dates, in nanoseconds. */
struct flip {
	u64 time;
	unsigned int function;
	bool on, heard;
};

struct hole {
	u64 since, until;
};

struct life {
	char id[BOOT_ID_LEN + 1];
	u64 wall;	 /* at which it booted */
	u64 first, last; /* of what the directory keeps; first is NOW if that is nothing */
	VECTOR(struct flip) flips;
	VECTOR(struct hole) holes;
};

static struct machine machine = { .limits.size = CAP, .text_size = 4096 };
static struct life lives[BOOTS_MAX], *life;
static bool stalled; /* the last life goes on, and its history does not */
static u64 seed;

#define for_each_kept(one)                                        \
	for (struct life * (one) = lives; (one) <= life; (one)++) \
		if ((one)->first != NOW)

static u64 draw(u64 limit)
{
	return random_below(&seed, limit);
}

/* Making a history */

static u64 date(void)
{
	return life->wall + machine.time;
}

static void pass_time(void)
{
	machine.time += 1 + draw(draw(4) ? NSEC_PER_MSEC : NSEC_PER_SEC);
}

static void flush(void)
{
	machine_flush(&machine);
	if (!machine.deaf)
		life->last = date();
}

static void flip_some(u64 count)
{
	while (count--) {
		struct flip flip = { .function = draw(MACHINE_FUNCTIONS), .heard = !machine.deaf };

		pass_time();
		flip.time = date();
		flip.on = machine_flip(&machine, flip.function);
		assert_ok(vector_push(&life->flips, flip));
		flush();
	}
}

static void lose_some(bool restart, bool resync)
{
	struct hole hole = { life->last, NOW };

	if (restart)
		machine_stop(&machine);
	machine.deaf = true;
	flip_some(draw(6));
	pass_time();
	if (restart)
		ck_assert_int_eq(machine_start(&machine), 1);
	machine_lose(&machine, restart ? LOST_NOT_RUNNING : TEXTPOKE_LOST_OVERFLOW,
		     hole.since - life->wall);
	if (resync) {
		machine_resync(&machine);
		hole.until = date();
	}
	life->last = date();
	assert_ok(vector_push(&life->holes, hole));
}

static void live(void)
{
	machine.time = NSEC_PER_SEC + draw(NSEC_PER_SEC);
	machine_boot(&machine, life->id, life->wall);
	flush();
	for (u64 steps = 3 + draw(12); steps--;) {
		u64 choice = draw(12);

		if (choice < 2)
			lose_some(choice, true);
		else if (choice < 4)
			machine_flood(&machine, draw(CAP / 2));
		else
			flip_some(choice == 4 ? draw(2500) : draw(10));
		pass_time();
		flush();
	}
	if (!draw(5))
		lose_some(false, false);
}

/* Which segments were evicted is the store's choice, which other tests judge. */
static void learn_what_is_kept(void)
{
	struct ledger ledger = { .dir = MACHINE_DIR };

	assert_ok(ledger_update(&ledger));
	ck_assert_uint_le(ledger.size, CAP);
	ledger_measure(&ledger, &machine.limits);
	for (struct life *one = lives; one <= life; one++) {
		one->first = NOW;
		vector_for_each(entry, &ledger.entries)
			if (!strcmp(entry->name.boot_id, one->id))
				one->first = MIN(one->first, one->wall + entry->extent.start.time);
	}
	free(ledger.entries.items);
}

/* It ends as another machine's, as this one's with the daemon stopped, or with it frozen. */
static void make_history(unsigned int ending)
{
	struct life *last = lives + draw(BOOTS_MAX);
	u64 wall = SYNTH_BOOT_TIME;

	machine.seed = seed;
	for (life = lives;; life++) {
		life->wall = wall;
		snprintf(life->id, sizeof(life->id), "b007%028x", (unsigned int)(life - lives));
		if (life == last && ending == 1)
			assert_ok(read_boot_id(life->id, sizeof(life->id)));
		live();
		if (life == last)
			break;
		machine_stop(&machine);
		wall = date() + draw(20 * NSEC_PER_SEC);
	}
	stalled = ending;
	if (ending != 2)
		machine_stop(&machine);
	machine.deaf = true;
	flip_some(5);
	learn_what_is_kept();
}

/* What the model knows */

static const struct hole *hole_at(const struct life *one, u64 time)
{
	vector_for_each(hole, &one->holes)
		if (hole->since < time && time < hole->until)
			return hole;
	return NULL;
}

static struct life *life_at(u64 time)
{
	for_each_kept(one) if (one->first <= time && time <= one->last) return one;
	return NULL;
}

/* The last time, up to @time, at which the code is known. */
static u64 known_by(const struct life *one, u64 time)
{
	const struct hole *hole;

	expect(one, "no boot has that time");
	hole = hole_at(one, MIN(time, one->last));
	return hole ? hole->since : MIN(time, one->last);
}

/* A part of the refusal, or NULL if the code at @time is known. */
static const char *why_unknown(u64 time)
{
	if (stalled && time > known_by(life, NOW))
		return time > life->last ? "is true only up to" : "inside a gap";
	if (time == NOW)
		return NULL;
	if (!life_at(time))
		return "outside the history";
	return hole_at(life_at(time), time) ? "inside a gap" : NULL;
}

static const struct flip *last_flip(const struct life *one, unsigned int function, u64 time)
{
	const struct flip *last = NULL;

	expect(one, "no boot has that time");
	vector_for_each(flip, &one->flips)
		if (flip->function == function && flip->time <= time)
			last = flip;
	return last;
}

static bool is_on(const struct life *one, unsigned int function, u64 time)
{
	const struct flip *flip = last_flip(one, function, time);

	return flip && flip->on;
}

/* Mostly at or next to something that happened. */
static u64 draw_time(void)
{
	const struct life *one = lives + draw(life - lives + 1);
	u64 choice = draw(8), near = one->first == NOW || draw(2) ? one->last : one->first;

	if (choice < 3 && one->flips.count) {
		near = one->flips.items[one->flips.count - 1 - draw(draw(one->flips.count) + 1)]
			       .time;
	} else if (choice < 5 && one->holes.count) {
		const struct hole *hole = &one->holes.items[draw(one->holes.count)];

		near = hole->until == NOW || draw(2) ? hole->since : hole->until;
	} else if (choice < 7) {
		return one->wall + draw(one->last - one->wall + 2 * NSEC_PER_SEC);
	}
	return near + draw(3) - 1;
}

/* Asking */

struct answer {
	struct text command;
	int status;
	char *said;
	json_object *objects;
};

static void put_option(struct answer *answer, const char *option, u64 time)
{
	if (time == NOW)
		return;
	put_format(&answer->command, " %s '", option);
	put_date(&answer->command, (s64)time);
	put_format(&answer->command, "%06u'", (unsigned int)(time % NSEC_PER_MSEC));
}

static void ask(struct answer *answer)
{
	char *line = NULL;
	size_t size;
	FILE *pipe;

	put(&answer->command, " --json " MACHINE_DIR " 2>said");
	/* NOLINTNEXTLINE(cert-env33-c) */
	pipe = popen(text_string(&answer->command), "re");
	expect(pipe, "popen: %m");
	answer->objects = json_object_new_array();
	while (getline(&line, &size, pipe) > 0)
		json_object_array_add(answer->objects, json_tokener_parse(line));
	free(line);
	answer->status = pclose(pipe);
	answer->status = WIFEXITED(answer->status) ? WEXITSTATUS(answer->status) : -1;
	answer->said = (char *)load_file("said", &size);
	answer->said[size] = '\0';
}

#define insist(answer, condition)                                                            \
	expect(condition, "%s\nexits %d, but not with %s\n%.1000s", (answer)->command.items, \
	       (answer)->status, #condition, (answer)->said)

static const char *field(const struct answer *answer, size_t index, const char *key)
{
	json_object *object = json_object_array_get_idx(answer->objects, index);

	return json_object_get_string(json_object_object_get(object, key)) ?: "";
}

static bool has(const struct answer *answer, size_t index, const char *key, const char *value)
{
	return !strcmp(field(answer, index, key), value);
}

static bool is_of(const struct answer *answer, size_t index, const struct life *one,
		  unsigned int function, bool on)
{
	char name[8];

	snprintf(name, sizeof(name), "f%u", function);
	return has(answer, index, "symbol", name) &&
	       has(answer, index, "new", on ? "e900000000" : "0f1f440000") &&
	       (has(answer, index, "boot", "") || has(answer, index, "boot", one->id));
}

/* Where the present is unknown, a gap at the end may be given as either. */
static void insist_on_refusal(const struct answer *answer, const char *why)
{
	insist(answer, answer->status == 2);
	insist(answer, strstr(answer->said, why) || (stalled && strstr(why, "gap") &&
						     strstr(answer->said, "true only")));
}

static void ask_blame(struct answer *answer, u64 time)
{
	unsigned int function = draw(MACHINE_FUNCTIONS);
	const struct life *one = time == NOW ? life : life_at(time);
	const struct flip *flip;

	put_format(&answer->command, " blame f%u", function);
	if (one && time != NOW && !draw(3))
		put_format(&answer->command, " --boot %s --at %s", one->id,
			   as_seconds(time - one->wall));
	else
		put_option(answer, "--at", time);
	ask(answer);
	if (why_unknown(time)) {
		insist_on_refusal(answer, why_unknown(time));
		insist(answer, !json_object_array_length(answer->objects));
		return;
	}
	flip = last_flip(one, function, known_by(one, time));
	insist(answer, answer->status == 0);
	insist(answer, has(answer, 0, "bytes", flip && flip->on ? "e900000000" : "0f1f440000"));
	if (!flip || flip->time <= known_by(one, one->first))
		insist(answer, has(answer, 0, "time", ""));
	else if (flip->heard)
		insist(answer, has(answer, 0, "time", as_seconds(flip->time - one->wall)));
	else
		insist(answer, strstr(answer->said, "gap"));
}

static void ask_diff(struct answer *answer, u64 since, u64 until)
{
	const char *why = why_unknown(until);
	size_t count = 0, boots = 0;

	put(&answer->command, " diff --module kernel");
	put_option(answer, "--since", since);
	put_option(answer, "--until", until);
	ask(answer);
	if (why_unknown(since) && (life_at(since) || since > life->last))
		why = why_unknown(since);
	if (why) {
		insist_on_refusal(answer, why);
		return;
	}
	for_each_kept(one)
	{
		u64 from = known_by(one, MAX(since, one->first)), to = known_by(one, until);

		if (one->last < since || one->first > until)
			continue;
		boots++;
		for (unsigned int i = 0; i < MACHINE_FUNCTIONS; i++)
			if (is_on(one, i, from) != is_on(one, i, to))
				insist(answer, is_of(answer, count++, one, i, is_on(one, i, to)));
	}
	insist(answer, json_object_array_length(answer->objects) == count);
	insist(answer, answer->status == (count || boots > 1));
}

static bool shows_loss(const struct answer *answer, const struct life *one, const struct hole *hole)
{
	for (size_t i = 0; i < json_object_array_length(answer->objects); i++)
		if (has(answer, i, "since", as_seconds(hole->since - one->wall)) &&
		    !has(answer, i, "reason", "evicted"))
			return true;
	return false;
}

static size_t next_poke(const struct answer *answer, size_t index)
{
	while (has(answer, index, "type", "lost"))
		index++;
	return index;
}

static void ask_log(struct answer *answer, u64 since, u64 until)
{
	bool overlaps = false;
	size_t at = 0;

	put(&answer->command, " log --mechanism jump_label");
	put_option(answer, "--since", since);
	put_option(answer, "--until", until);
	ask(answer);
	for_each_kept(one)
	{
		overlaps |= one->first <= until && one->last >= since;
		vector_for_each(flip, &one->flips) {
			if (!flip->heard || flip->time <= one->first || flip->time < since ||
			    flip->time > until)
				continue;
			at = next_poke(answer, at);
			insist(answer, has(answer, at, "time", as_seconds(flip->time - one->wall)));
			insist(answer, is_of(answer, at++, one, flip->function, flip->on));
		}
		vector_for_each(hole, &one->holes)
			if (hole->since < until &&
			    MIN(hole->until, one->last) >= MAX(since, one->first + 1))
				insist(answer, shows_loss(answer, one, hole));
	}
	insist(answer, next_poke(answer, at) == json_object_array_length(answer->objects));
	if (stalled && until > life->last)
		insist_on_refusal(answer, "is true only up to");
	else if (!overlaps)
		insist_on_refusal(answer, "outside the history");
	else
		insist(answer, answer->status == 0);
}

START_TEST(each_answer_is_true_or_a_refusal_that_names_the_cause)
{
	seed = _i + 1;
	make_history(_i % 3);
	for (int i = 0; i < QUESTIONS; i++) {
		u64 one = draw_time(), other = draw(6) ? draw_time() : NOW;
		struct answer answer = {};

		put(&answer.command, "\"$TEXTPOKE\"");
		if (i % 3 == 0)
			ask_blame(&answer, other);
		else if (i % 3 == 1)
			ask_diff(&answer, MIN(one, other), MAX(one, other));
		else
			ask_log(&answer, MIN(one, other), MAX(one, other));
		json_object_put(answer.objects);
		free(answer.command.items);
		free(answer.said);
	}
	machine_free(&machine);
}

/* $HISTORIES asks for more of them. */
UNIT_SUITE(answers)
{
	long count = strtol(getenv("HISTORIES") ?: "", NULL, 10);

	tcase_add_loop_test(tests, each_answer_is_true_or_a_refusal_that_names_the_cause, 0,
			    count > 0 ? (int)count : HISTORIES);
}

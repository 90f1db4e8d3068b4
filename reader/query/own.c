// SPDX-License-Identifier: GPL-2.0-only
#include "journal/replay.h"
#include "query/own.h"

static u8 byte_at(const struct memory *memory, u64 addr)
{
	u8 byte = 0;

	memory_read(memory, addr, &byte, 1);
	return byte;
}

static int take_poke(struct own_changes *own, const struct poke *poke)
{
	static const u8 yes = 1;
	int err = memory_write(own->new, poke->addr, poke->new, poke->len);

	for (u32 i = 0; !err && i < poke->len; i++)
		if (!byte_at(own->written, poke->addr + i))
			err = memory_write(own->written, poke->addr + i, &yes, 1) ?:
				      memory_write(own->old, poke->addr + i, poke->old + i, 1);
	return err;
}

static int take(struct own_changes *own, const struct event *event)
{
	int err = 0;

	if (event->type != EVENT_POKES)
		return regions_add(own->regions, &event->region);
	for (size_t i = 0; !err && i < event->pokes.count; i++)
		if (event->pokes.items[i].old)
			err = take_poke(own, &event->pokes.items[i]);
	return err;
}

static int read_gap(struct own_changes *own, struct replay *replay, u64 from, u64 to)
{
	const struct event *event;
	int status = replay_advance(replay, from);

	while (status >= 0 && (status = replay_peek(replay, &event)) > 0 && event->time <= to) {
		if (event_changes(event) && is_own_change(event))
			status = take(own, event);
		if (status >= 0)
			status = replay_next(replay, &event);
	}
	return MIN(status, 0);
}

static int start(struct own_changes *own, const char *path, const char *boot,
		 struct replay **replay)
{
	struct memory **maps[] = { &own->written, &own->old, &own->new };
	int err = regions_open(&own->regions);

	for (size_t i = 0; !err && i < ARRAY_SIZE(maps); i++)
		err = memory_open(maps[i]);
	return err ?: replay_open(replay, path, boot, 0);
}

int own_changes_find(struct own_changes *own, const char *path, const char *boot,
		     const struct timeline *timeline, u64 since, u64 until)
{
	struct replay *replay = NULL;
	int err = 0;

	vector_for_each(gap, &timeline->gaps) {
		if (err || gap->until <= since || gap->until > until)
			continue;
		if (!replay)
			err = start(own, path, boot, &replay);
		if (!err)
			err = read_gap(own, replay, MAX(gap->since, since), gap->until);
	}
	replay_close(replay);
	return err;
}

void own_changes_free(struct own_changes *own)
{
	regions_close(own->regions);
	memory_close(own->written);
	memory_close(own->old);
	memory_close(own->new);
}

bool is_own_region(const struct own_changes *own, const struct region *region)
{
	const struct region *same = own->regions ? regions_get(own->regions, region) : NULL;

	return same && !strcmp(same->name, region->name);
}

bool is_own_difference(const struct own_changes *own, const struct difference *difference)
{
	for (size_t i = 0; own->written && i < difference->len; i++) {
		u64 addr = difference->addr + i;

		if (difference->old[i] != difference->new[i] &&
		    (!byte_at(own->written, addr) ||
		     byte_at(own->old, addr) != difference->old[i] ||
		     byte_at(own->new, addr) != difference->new[i]))
			return false;
	}
	return own->written;
}

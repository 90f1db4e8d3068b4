// SPDX-License-Identifier: GPL-2.0-only
/*
 * An input is a journal whose checksums need not be right, for they are mended
 * first.  The mutator unpacks compressed blocks, so that what it changes
 * reaches the decoder, replay and the image.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

#include "export/image.h"
#include "journal/decoder.h"
#include "journal/replay.h"
#include "model/names.h"

#define INPUT_MAX (1U << 20)

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t room);

static u8 copy[INPUT_MAX];
static volatile u64 digest;

/* Moves *@at to the next block that is all there. */
static bool find_block(const u8 *data, size_t size, size_t *at, struct block_header *header)
{
	for (; *at + sizeof(*header) <= size; ++*at) {
		memcpy(header, data + *at, sizeof(*header));
		if (header->magic == BLOCK_MAGIC && header->size <= size - *at - sizeof(*header))
			return true;
	}
	return false;
}

/* Mutates the payload of one block, and keeps the size in its header true. */
static size_t mutate_block(u8 *data, size_t size, size_t room, size_t at,
			   struct block_header header)
{
	u8 *payload = data + at + sizeof(header);
	size_t rest = size - at - sizeof(header) - header.size, len = header.size;
	size_t space = MIN(room - (size - header.size), sizeof(copy));

	if (header.flags & BLOCK_ZSTD)
		len = ZSTD_decompress(copy, space, payload, header.size);
	else
		memcpy(copy, payload, len);
	if (ZSTD_isError(len) || !len)
		return LLVMFuzzerMutate(data, size, room);
	len = LLVMFuzzerMutate(copy, len, space);
	memmove(payload + len, payload + header.size, rest);
	memcpy(payload, copy, len);
	header.flags &= ~BLOCK_ZSTD;
	header.size = len;
	memcpy(data + at, &header, sizeof(header));
	return at + sizeof(header) + len + rest;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t room, unsigned int seed)
{
	struct block_header header;
	size_t at = size ? seed / 4 % size : 0;

	if (seed % 4 && size <= MIN(room, INPUT_MAX) && find_block(data, size, &at, &header))
		return mutate_block(data, size, room, at, header);
	return LLVMFuzzerMutate(data, size, room);
}

/* The decoder alone, on a copy with only its slack around it, where ASan sees any overrun. */
static void decode_alone(const struct block_header *header, const u8 *payload)
{
	static struct decoder decoder;
	u8 *alone = calloc(1, header->size + PAYLOAD_SLACK);
	struct event event;

	memcpy(alone, payload, header->size);
	if (!decoder_start(&decoder, header, alone, header->size, 0, HOLDS_ANY))
		while (decoder_next(&decoder, &event) > 0)
			for (size_t i = 0; event.type == EVENT_POKES && i < event.pokes.count; i++)
				digest += event.pokes.items[i].new[event.pokes.items[i].len - 1];
	free(alone);
}

/* A block with a checksum of 0 stays damaged. */
static void mend(u8 *data, size_t size)
{
	struct block_header block;
	struct file_header file;

	if (size < sizeof(file))
		return;
	memcpy(&file, data, sizeof(file));
	if (file.size >= sizeof(file) && file.size <= size)
		file.checksum = file_checksum(data, file.size);
	memcpy(data, &file, sizeof(file));
	for (size_t at = sizeof(file); find_block(data, size, &at, &block); at += block.size) {
		u8 *payload = data + at + sizeof(block);

		if (block.payload_checksum)
			block.payload_checksum =
				payload_checksum(payload, block.size, file.checksum);
		block.checksum = block_checksum(&block, file.checksum);
		memcpy(data + at, &block, sizeof(block));
		decode_alone(&block, payload);
		at += sizeof(block);
	}
}

static int touch(const struct event *event, void *context)
{
	const struct state *state = context;
	char name[PLACE_MAX];

	digest += strlen(event->cause ?: "") + strlen(event->task.comm);
	for (u32 i = 0; i < event->nr_frames; i++)
		digest += *state_name(state, event->frames[i], name);
	for (size_t i = 0; event->type == EVENT_POKES && i < event->pokes.count; i++) {
		const struct poke *poke = &event->pokes.items[i];

		digest += *state_name(state, poke->addr, name) + poke->new[poke->len - 1];
		digest += poke->old ? poke->old[poke->len - 1] : 0;
	}
	return 0;
}

static void step_through(const char *path, int image)
{
	const struct event *event;
	struct replay *replay;
	struct state *state;

	if (replay_open(&replay, path, NULL, STATE_MEMORY | STATE_SYMBOLS))
		return;
	state = replay_state(replay);
	while (replay_next(replay, &event) > 0)
		touch(event, state);
	state_describe(state, touch, state);
	image_write(state, replay_identity(replay), &(struct image_options){}, image);
	replay_close(replay);
}

static void leap_through(const char *path)
{
	const struct timeline *timeline;
	struct replay *replay;

	if (replay_open(&replay, path, NULL, 0))
		return;
	if (!replay_timeline(replay, &timeline)) {
		u64 middle = timeline->first / 2 + timeline->last / 2;

		digest += !timeline_gap(timeline, middle);
		digest += timeline_from_realtime(timeline, timeline_to_realtime(timeline, middle));
		replay_advance(replay, middle);
		replay_advance(replay, REPLAY_END);
	}
	replay_close(replay);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	int journal, image;
	char path[64];

	if (size > INPUT_MAX)
		return 0;
	memcpy(copy, data, size);
	mend(copy, size);
	journal = memfd_create("journal", 0);
	image = memfd_create("image", 0);
	if (image < 0 || write(journal, copy, size) != (ssize_t)size)
		abort();
	snprintf(path, sizeof(path), "/proc/self/fd/%d", journal);
	step_through(path, image);
	leap_through(path);
	close(image);
	close(journal);
	return 0;
}

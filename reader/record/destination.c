// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "record/destination.h"

/* With less than this, going on would only fill the disk again. */
#define ROOM_MIN (1U << 20)

static struct writer *writer_of(struct destination *destination)
{
	return destination->store ? store_writer(destination->store) : destination->file;
}

int destination_claim(struct destination *destination)
{
	if (!destination->limits || destination->store)
		return 0;
	return store_open(&destination->store, destination->path, destination->identity,
			  destination->limits);
}

int destination_close(struct destination *destination)
{
	return destination->store ? store_close(destination->store) :
				    writer_close(destination->file);
}

/* Only our own file, which has become unreadable, makes way for a new one. */
static void remove_ruined_file(struct destination *destination)
{
	struct stat ours, named;

	if (destination->file && !destination_stat(destination, &ours) &&
	    !stat(destination->path, &named) && ours.st_dev == named.st_dev &&
	    ours.st_ino == named.st_ino)
		unlink(destination->path);
}

/* The journal takes its name when it has its baseline, so that nobody reads part of one. */
static int begin_file(struct destination *destination, const struct state *first)
{
	struct writer *writer;
	char draft[PATH_MAX];
	int err;

	snprintf(draft, sizeof(draft), "%s.%d", destination->path, getpid());
	err = writer_open(&writer, draft, destination->identity);
	if (err)
		return err;
	err = state_describe(first, writer_sink, writer);
	err = err ?: writer_flush(writer, false);
	if (!err)
		remove_ruined_file(destination);
	err = err ?: writer_rename(writer, destination->path);
	if (err) {
		unlink(draft);
		writer_abandon(writer);
		return err;
	}
	if (destination->file)
		writer_abandon(destination->file);
	destination->file = writer;
	return 0;
}

int destination_begin(struct destination *destination, const struct state *first, u64 *ended)
{
	int status;

	if (!destination->limits)
		return begin_file(destination, first);
	status = destination_claim(destination) ?: store_begin(destination->store, first);
	if (status > 0)
		*ended = writer_time(writer_of(destination));
	return status;
}

int destination_put(struct destination *destination, const struct event *event)
{
	return destination->store ? store_put(destination->store, event) :
				    writer_put(destination->file, event);
}

int destination_flush(struct destination *destination, bool to_disk)
{
	return writer_flush(writer_of(destination), to_disk);
}

u64 destination_take_dropped(struct destination *destination)
{
	return writer_take_dropped(writer_of(destination));
}

int destination_maintain(struct destination *destination)
{
	return destination->store ? store_maintain(destination->store) : 0;
}

bool destination_take_eviction(struct destination *destination, struct eviction *eviction)
{
	return destination->store && store_take_eviction(destination->store, eviction);
}

int destination_replay(struct destination *destination, unsigned int what, struct replay **replay)
{
	char path[32];

	if (destination->store)
		return replay_open(replay, destination->path, destination->identity->boot_id, what);
	/* The file may have been moved, and its name be another journal's. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", writer_fd(destination->file));
	return replay_open(replay, path, NULL, what);
}

bool destination_is_whole(struct destination *destination, struct replay *replay)
{
	return replay_state(replay)->time >= writer_time(writer_of(destination));
}

int destination_stat(struct destination *destination, struct stat *st)
{
	if (destination->file ? fstat(writer_fd(destination->file), st) :
				stat(destination->path, st))
		return fail_plain();
	return 0;
}

bool destination_has_room(struct destination *destination)
{
	struct statvfs disk;

	if (destination->file ? fstatvfs(writer_fd(destination->file), &disk) :
				statvfs(destination->path, &disk))
		return true;
	/* Some file systems keep no count. */
	return !disk.f_blocks || disk.f_bfree * disk.f_frsize >= ROOM_MIN;
}

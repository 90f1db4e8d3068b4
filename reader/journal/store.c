// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "journal/directory.h"
#include "journal/replay.h"
#include "journal/segment.h"
#include "journal/store.h"

/* A segment has this name until its baseline is whole and on the disk. */
#define DRAFT_NAME "textpoke.draft"

/*
 * A segment gets a quarter of the cap or of the age, so pruning one leaves most
 * of the history.  Its changes are bounded too, and with them any replay's work.
 */
#define SHARES	    4
#define CHANGES_MAX (UINT64_C(32) << 20)
#define PRUNE_STEPS 64 /* looks at the directory while the cap's worth is written */
#define RETRY_DELAY (10 * NSEC_PER_SEC)

struct store {
	char *dir;
	int fd; /* of the directory, and locked */
	struct identity identity;
	struct store_limits limits;
	segment_names names;

	struct writer *writer;
	u64 baseline_size;
	u64 begun;		      /* on CLOCK_BOOTTIME, as are the next two */
	u64 next_prune, next_attempt; /* the latter after a rotation has failed */
	u64 pruned_at_size;
};

static u64 nanoseconds(const struct timespec *time)
{
	return time->tv_sec * NSEC_PER_SEC + time->tv_nsec;
}

static u64 now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return nanoseconds(&time);
}

static int make_directories(char *path)
{
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	return mkdir(path, 0700) && errno != EEXIST ? fail_errno("cannot create %s", path) : 0;
}

static int claim_directory(struct store *store)
{
	int err = make_directories(store->dir);

	if (err)
		return err;
	if (store->fd >= 0)
		close(store->fd);
	store->fd = open(store->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (store->fd < 0)
		return fail_errno("cannot open %s", store->dir);
	if (!flock(store->fd, LOCK_EX | LOCK_NB))
		return 0;
	if (errno != EWOULDBLOCK)
		return fail_errno("cannot lock %s", store->dir);
	return fail(EBUSY, "another daemon is recording in %s; stop it, or choose another --dir",
		    store->dir);
}

int store_open(struct store **result, const char *dir, const struct identity *identity,
	       const struct store_limits *limits)
{
	struct store *store = malloc(sizeof(*store));
	int err;

	if (!store)
		return fail_memory();
	*store = (struct store){
		.dir = strdup(dir), .fd = -1, .identity = *identity, .limits = *limits
	};
	for (size_t len = strlen(dir); store->dir && len > 1 && dir[len - 1] == '/'; len--)
		store->dir[len - 1] = '\0';
	err = store->dir ? claim_directory(store) : fail_memory();
	if (err)
		store_close(store);
	else
		*result = store;
	return err;
}

int store_close(struct store *store)
{
	int err;

	if (!store)
		return 0;
	err = store->writer ? writer_flush(store->writer, true) : 0;
	err = writer_close(store->writer) ?: err;
	if (store->fd >= 0)
		close(store->fd);
	free(store->names.items);
	free(store->dir);
	free(store);
	return err;
}

struct writer *store_writer(struct store *store)
{
	return store->writer;
}

static bool is_too_old(const struct store *store, const struct stat *st)
{
	u64 written = nanoseconds(&st->st_mtim), wall = now(CLOCK_REALTIME);

	return store->limits.age && wall > written && wall - written > store->limits.age;
}

/*
 * Keeps the newest segment, and as many before it as are young enough and leave
 * room for the next baseline and for what is written until the next look.  The
 * oldest go first, so that a crash midway leaves no hole.
 */
static int prune(struct store *store)
{
	u64 total = store->baseline_size + store->limits.size / PRUNE_STEPS * 2;
	char path[PATH_MAX];
	struct stat st;
	size_t doomed;
	int err = directory_list(store->dir, &store->names);

	if (err)
		return err;
	for (doomed = store->names.count; doomed; doomed--) {
		if (stat(directory_path(store->dir, &store->names.items[doomed - 1], path), &st))
			continue;
		total += st.st_size;
		if (doomed < store->names.count &&
		    (total > store->limits.size || is_too_old(store, &st)))
			break;
	}
	for (size_t i = 0; i < doomed; i++)
		if (unlink(directory_path(store->dir, &store->names.items[i], path)) &&
		    errno != ENOENT)
			return fail_errno("cannot remove %s", path);
	store->pruned_at_size = writer_size(store->writer);
	store->next_prune = now(CLOCK_BOOTTIME) + store->limits.age / PRUNE_STEPS;
	return 0;
}

static int check_cap(const struct store *store, u64 baseline_size)
{
	if (baseline_size <= store->limits.size / SHARES)
		return 0;
	return fail(
		EINVAL,
		"a size cap of %.1f MB is too small, since one copy of this kernel's code takes %.1f MB; allow at least %" PRIu64
		" MB",
		(double)store->limits.size / 0x1p20, (double)baseline_size / 0x1p20,
		(baseline_size * SHARES >> 20) + 1);
}

static int publish(struct store *store, struct writer *writer)
{
	struct segment_name name = { .number = 1 };
	char path[PATH_MAX];
	int err = directory_list(store->dir, &store->names);

	if (err)
		return err;
	if (store->names.count)
		name.number += store->names.items[store->names.count - 1].number;
	memcpy(name.boot_id, store->identity.boot_id, sizeof(name.boot_id));
	err = writer_rename(writer, directory_path(store->dir, &name, path));
	if (!err && fsync(store->fd)) {
		err = fail_errno("cannot write %s", store->dir);
		unlink(path);
	}
	return err;
}

/* A running daemon whose kernel has grown past the cap goes on: only a start is refused. */
static int start_segment(struct store *store, const struct state *state)
{
	char draft[PATH_MAX];
	struct writer *writer;
	int err;

	snprintf(draft, sizeof(draft), "%s/" DRAFT_NAME, store->dir);
	unlink(draft);
	err = writer_open(&writer, draft, &store->identity);
	if (err)
		return err;
	err = state_describe(state, writer_sink, writer) ?: writer_flush(writer, true);
	if (!err && !store->writer)
		err = check_cap(store, writer_size(writer));
	if (!err)
		err = publish(store, writer);
	if (err) {
		unlink(draft);
		writer_abandon(writer);
		return err;
	}
	/* All its events are on the disk, and readers do not need its end mark. */
	writer_close(store->writer);
	store->writer = writer;
	store->baseline_size = writer_size(writer);
	store->begun = now(CLOCK_BOOTTIME);
	return 0;
}

static int open_history(struct store *store, unsigned int what, struct replay **replay)
{
	int err = replay_open(replay, store->dir, store->identity.boot_id, what);

	if (!err)
		err = replay_advance(*replay, REPLAY_END);
	/* Any other failure may pass, and is no reason to give the history up. */
	return error_code(err) == ENOENT || error_code(err) == EBADMSG ? 0 : err ?: 1;
}

/* Were each start to write a baseline, a daemon that keeps crashing would push out the history. */
static int resume_segment(struct store *store)
{
	struct replay *replay = NULL;
	const struct segment_name *newest;
	struct extent extent;
	char path[PATH_MAX];
	int status = directory_list(store->dir, &store->names);

	if (status || !store->names.count)
		return status;
	newest = &store->names.items[store->names.count - 1];
	if (strcmp(newest->boot_id, store->identity.boot_id) != 0 ||
	    segment_measure(directory_path(store->dir, newest, path), &extent) ||
	    !extent.baseline_size)
		return 0;
	status = check_cap(store, extent.baseline_size) ?: open_history(store, 0, &replay);
	if (status > 0) {
		bool in_gap = replay_state(replay)->in_gap;

		status = writer_resume(&store->writer, path, &extent, in_gap) ?: 1;
	}
	replay_close(replay);
	store->baseline_size = extent.baseline_size;
	store->begun = MIN(extent.baseline_time, now(CLOCK_BOOTTIME));
	return status;
}

/* Returns 0 if this boot has no history that can be read or, with @intact, none that is whole. */
static int continue_history(struct store *store, bool intact)
{
	struct replay *replay = NULL;
	int status = open_history(store, STATE_MEMORY | STATE_SYMBOLS, &replay);

	if (status > 0 && intact &&
	    (journal_warning(replay_journal(replay)) ||
	     replay_state(replay)->time < writer_time(store->writer)))
		status = 0;
	if (status > 0)
		status = start_segment(store, replay_state(replay)) ?: 1;
	replay_close(replay);
	malloc_trim(0);
	return status;
}

int store_begin(struct store *store, const struct state *first)
{
	int status;

	/* The directory may have been removed along with the history. */
	if (store->writer)
		status = writer_flush(store->writer, true) ?: claim_directory(store);
	else
		status = resume_segment(store);
	if (!status)
		status = continue_history(store, false);
	if (!status)
		status = start_segment(store, first);
	/* The segment stands; should pruning fail, store_maintain() will say so. */
	if (status >= 0 && prune(store))
		store->pruned_at_size = 0;
	return status;
}

static int fail_stale(const struct store *store)
{
	return fail(ESTALE, "part of the history in %s was removed or damaged", store->dir);
}

/* A baseline from a damaged history would hide the damage, once that is pruned. */
static int rotate(struct store *store)
{
	int status = writer_flush(store->writer, true) ?: continue_history(store, true);

	if (!status)
		return fail_stale(store);
	return status < 0 ? status : prune(store);
}

static bool is_rotation_due(const struct store *store, u64 time)
{
	u64 changes = writer_size(store->writer) - store->baseline_size;

	if (time < store->next_attempt)
		return false;
	if (changes >= MIN(store->limits.size / SHARES, CHANGES_MAX))
		return true;
	return store->limits.age && time - store->begun >= store->limits.age / SHARES;
}

int store_maintain(struct store *store)
{
	u64 time = now(CLOCK_BOOTTIME);
	int status = 0;

	if (!store->writer)
		return 0;
	if (access(writer_path(store->writer), F_OK) && errno == ENOENT)
		return fail_stale(store);
	if (writer_size(store->writer) - store->pruned_at_size >=
		    store->limits.size / PRUNE_STEPS ||
	    (store->limits.age && time >= store->next_prune))
		status = prune(store);
	if (status || !is_rotation_due(store, time))
		return status;
	status = rotate(store);
	if (status)
		store->next_attempt = time + RETRY_DELAY;
	/* No room for a baseline may still be room for changes. */
	return error_code(status) == ENOSPC || error_code(status) == EDQUOT ? 0 : status;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal/baseline.h"
#include "journal/io.h"
#include "journal/prune.h"
#include "journal/replay.h"
#include "journal/store.h"
#include "model/classic.h"

#define RETRY_DELAY (10 * NSEC_PER_SEC)

struct store {
	char *dir;
	int fd; /* of the directory, and locked */
	struct identity identity;
	struct store_limits limits;
	segment_names names;
	struct ledger ledger;
	struct eviction evicted;

	struct writer *writer;
	u64 baseline_size, baseline_classic;
	u64 begun;		      /* on CLOCK_BOOTTIME, as are the next two */
	u64 next_prune, next_attempt; /* the latter after a rotation has failed */
	u64 pruned_at_size;
	int deferred; /* a failure that store_maintain() has yet to return */

	/* A resync brings back the filters that a baseline left out, unless another does so again.
	 */
	bool thinned, mending;
};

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
	store->ledger.dir = store->dir;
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
	free(store->ledger.entries.items);
	free(store->dir);
	free(store);
	return err;
}

struct writer *store_writer(struct store *store)
{
	return store->writer;
}

bool store_take_eviction(struct store *store, struct eviction *eviction)
{
	*eviction = store->evicted;
	store->evicted = (struct eviction){};
	return eviction->history || eviction->filters;
}

static int make_room(struct store *store)
{
	struct pruning pruning = {
		.ledger = &store->ledger,
		.limits = &store->limits,
		.fd = store->fd,
		.baseline_size = store->baseline_size,
		.baseline_classic = store->baseline_classic,
		.evicted = &store->evicted,
	};
	int err = prune(&pruning);

	if (err)
		return err;
	store->pruned_at_size = writer_size(store->writer);
	store->next_prune = clock_now(CLOCK_BOOTTIME) + store->limits.age / PRUNE_STEPS;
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
	int thinned, err;

	unlink(directory_draft(store->dir, draft));
	err = writer_open(&writer, draft, &store->identity);
	if (err)
		return err;
	thinned = baseline_write(writer, state, classic_baseline_share(&store->limits));
	err = thinned < 0 ? thinned : writer_flush(writer, true);
	if (!err && !store->writer)
		err = check_cap(store, writer_size(writer) - writer_classic_size(writer));
	if (!err)
		err = publish(store, writer);
	if (err) {
		unlink(draft);
		writer_abandon(writer);
		return err;
	}
	/* All its events are on the disk, and readers do not need its end mark. */
	writer_close(store->writer);
	writer_set_thinned(writer, false);
	store->writer = writer;
	store->baseline_size = writer_size(writer);
	store->baseline_classic = writer_classic_size(writer);
	store->begun = clock_now(CLOCK_BOOTTIME);
	store->thinned = thinned || state->thinned;
	if (thinned)
		store->mending = false;
	return 0;
}

/* Returns 1 with a replay that is at the end of this boot's history, or 0 if there can be none. */
static int open_history(struct store *store, unsigned int what, struct replay **replay)
{
	int err = replay_open(replay, store->dir, store->identity.boot_id, what);

	if (!err)
		err = replay_advance(*replay, REPLAY_END);
	/* A shortage is no reason to give the history up. */
	return is_shortage(err) ? err : !err;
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
	    !extent.baseline_size ||
	    check_cap(store, extent.baseline_size - extent.baseline_classic))
		return 0;
	status = open_history(store, 0, &replay);
	if (status > 0) {
		const struct state *state = replay_state(replay);

		store->thinned = state->thinned;
		status = writer_resume(&store->writer, path, &extent, state->in_gap) ?: 1;
	}
	replay_close(replay);
	store->baseline_size = extent.baseline_size;
	store->baseline_classic = extent.baseline_classic;
	store->begun = MIN(extent.start.time, clock_now(CLOCK_BOOTTIME));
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

	store->deferred = 0;
	/* The directory may have been removed along with the history. */
	if (store->writer)
		status = writer_flush(store->writer, true) ?: claim_directory(store);
	else
		status = resume_segment(store);
	if (!status)
		status = continue_history(store, false);
	if (!status)
		status = start_segment(store, first);
	if (status < 0)
		return status;

	/* The segment stands.  Should pruning fail, store_maintain() will say so. */
	if (make_room(store))
		store->pruned_at_size = 0;
	/* They only serve a forecast, which says so if they are missing. */
	limits_write(store->dir, &store->limits);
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
	return status < 0 ? status : make_room(store);
}

static bool is_rotation_due(const struct store *store, u64 time)
{
	u64 classic = writer_classic_size(store->writer) - store->baseline_classic;
	u64 changes = writer_size(store->writer) - store->baseline_size - classic;

	if (time < store->next_attempt)
		return false;
	return changes >= size_share(&store->limits) || classic >= classic_share(&store->limits) ||
	       is_past_age_share(&store->limits, time - store->begun);
}

static bool has_grown(const struct store *store)
{
	return writer_size(store->writer) - store->pruned_at_size >=
	       store->limits.size / PRUNE_STEPS;
}

int store_maintain(struct store *store)
{
	u64 time = clock_now(CLOCK_BOOTTIME);
	int status = store->deferred;

	store->deferred = 0;
	if (status || !store->writer)
		return status;
	if (access(writer_path(store->writer), F_OK) && errno == ENOENT)
		return fail_stale(store);
	if (has_grown(store) || (store->limits.age && time >= store->next_prune))
		status = make_room(store);
	if (status || !is_rotation_due(store, time))
		return status;
	status = rotate(store);
	if (status)
		store->next_attempt = time + RETRY_DELAY;
	/* No room for a baseline may still be room for changes. */
	return error_code(status) == ENOSPC || error_code(status) == EDQUOT ? 0 : status;
}

/* One round of a flood, or the resync after it, can be larger than the cap. */
static int put_classic(struct store *store, const struct event *event)
{
	int err = writer_put_classic(store->writer, event);

	if (err || store->deferred || !has_grown(store))
		return err;
	err = writer_flush(store->writer, false);
	if (err)
		return err;
	/* The event is written, so a failure here waits for the caller's own store_maintain(). */
	store->deferred = store_maintain(store);
	return 0;
}

static int put_gap(struct store *store, const struct event *event)
{
	struct event whole = stamped(EVENT_THINNED, &(struct stamp){ event->seq, event->time, 0 });
	bool mended = store->thinned && store->mending && event->type == EVENT_RESYNCED;
	int err = writer_put(store->writer, event);

	store->mending = event->type == EVENT_LOST;
	if (err || !mended)
		return err;
	store->thinned = false;
	return writer_put(store->writer, &whole);
}

int store_put(struct store *store, const struct event *event)
{
	if (event->type == EVENT_LOST || event->type == EVENT_RESYNCED)
		return put_gap(store, event);
	if (may_be_classic(event))
		return put_classic(store, event);
	return writer_put(store->writer, event);
}

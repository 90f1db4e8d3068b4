// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "journal/chain.h"

static bool is_later(const struct chain *chain, const struct segment_name *name)
{
	return name->number > chain->current.number &&
	       !strcmp(name->boot_id, chain->current.boot_id);
}

/* Returns 0, with the reason in @refusal, for a segment that was pruned or is past reading. */
static int try_segment(struct chain *chain, const struct segment_name *name,
		       struct segment **segment)
{
	char path[PATH_MAX];
	int err = segment_open(segment, directory_path(chain->dir, name, path), &chain->identity);

	if (error_code(err) != ENOENT && error_code(err) != EBADMSG)
		return err ?: 1;
	chain->refusal = err;
	return 0;
}

static int move_to(struct chain *chain, const struct segment_name *name)
{
	struct segment *segment;
	int found = try_segment(chain, name, &segment);

	if (found > 0) {
		segment_close(chain->segment);
		chain->segment = segment;
	}
	if (found >= 0)
		chain->current = *name;
	if (!found && error_code(chain->refusal) == EBADMSG)
		chain->unreadable++;
	return found;
}

int chain_next(struct chain *chain)
{
	int found = chain->dir ? directory_list(chain->dir, &chain->names) : 0;

	vector_for_each(name, &chain->names)
		if (!found && is_later(chain, name))
			found = move_to(chain, name);
	return found;
}

static int begins_by(struct chain *chain, const struct segment_name *name, u64 time)
{
	struct block_header header;
	struct segment *segment;
	bool skipped;
	int found = try_segment(chain, name, &segment);

	if (found <= 0)
		return found;
	found = segment_next(segment, &header, &skipped);
	segment_close(segment);
	return found <= 0 ? found : header.flags & BLOCK_BASELINE && header.reach.time <= time;
}

int chain_seek(struct chain *chain, u64 time)
{
	int found = 0;

	for (size_t i = chain->names.count; !found && i--;) {
		const struct segment_name *name = &chain->names.items[i];

		if (is_later(chain, name))
			found = begins_by(chain, name, time);
		if (found > 0)
			found = move_to(chain, name);
	}
	return MIN(found, 0);
}

static int open_directory(struct chain *chain, const char *dir, const char *boot)
{
	int err;

	chain->dir = strdup(dir);
	err = chain->dir ? directory_list(dir, &chain->names) : fail_memory();
	if (err)
		return err;
	if (!chain->names.count)
		return fail(ENOENT, "%s holds no history; 'textpoke daemon' records one", dir);
	err = directory_pick_boot(dir, &chain->names, boot, chain->current.boot_id);
	if (!err)
		err = chain_next(chain);
	if (err)
		return MIN(err, 0);
	if (!chain->refusal)
		return fail(EBADMSG, "%s has no segment that can be read", dir);
	return fail(EBADMSG, "%s", error_text(chain->refusal));
}

/* A file is a history of one boot. */
static int open_file(struct chain *chain, const char *path, const char *boot)
{
	struct segment_name name = {};
	int err = segment_open(&chain->segment, path, &chain->identity);

	if (err)
		return err;
	memcpy(name.boot_id, chain->identity.boot_id, sizeof(name.boot_id));
	return directory_pick_boot(path, &(segment_names){ &name, 1, 1 }, boot,
				   chain->current.boot_id);
}

int chain_open(struct chain *chain, const char *path, const char *boot)
{
	struct stat st;

	*chain = (struct chain){};
	if (!stat(path, &st) && S_ISDIR(st.st_mode))
		return open_directory(chain, path, boot);
	return open_file(chain, path, boot);
}

void chain_close(struct chain *chain)
{
	segment_close(chain->segment);
	free(chain->names.items);
	free(chain->dir);
}

/*
 * The daemon publishes a segment before it lets go of the one before.  So
 * whenever one has no writer, a listing made afterwards shows its successor.
 */
bool chain_has_writer(struct chain *chain)
{
	struct chain probe = { .dir = chain->dir, .current = chain->current };
	bool found = segment_has_writer(chain->segment);

	while (!found && chain_next(&probe) > 0)
		found = segment_has_writer(probe.segment);
	probe.dir = NULL;
	chain_close(&probe);
	return found;
}

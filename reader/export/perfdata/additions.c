// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <sys/mman.h>

#include "export/perfdata/additions.h"
#include "export/perfdata/files.h"

/* With its old bytes too, a piece fits in a record. */
#define PIECE_MAX 16384

/* What perf 5.10 has room for. */
#define KSYMBOL_NAME_MAX 255

int additions_init(struct additions *additions, const struct recording *recording)
{
	int err;

	*additions = (struct additions){ .recording = recording };
	err = scratch_file(&additions->file);
	if (err)
		return err;
	additions->buffer = malloc(FILE_CHUNK);
	if (!additions->buffer)
		return fail_memory();
	setvbuf(additions->file, additions->buffer, _IOFBF, FILE_CHUNK);
	return 0;
}

void additions_free(struct additions *additions)
{
	if (additions->file)
		fclose(additions->file);
	free(additions->buffer);
	free(additions->insertions.items);
	free(additions->edits.items);
	*additions = (struct additions){};
}

/*
 * perf acts at once on a record with no time.  It sorts the others, and at the
 * end of each round delivers those up to the latest time of the round before.
 * So a record must not come after the round that reaches its time; nor before,
 * where it would raise that limit and have records delivered too soon.
 */
static u64 place(struct additions *additions)
{
	const struct recording *recording = additions->recording;

	if (!additions->time)
		return recording->preamble;
	for (; additions->round < recording->rounds.count; additions->round++)
		if (recording->rounds.items[additions->round].time >= additions->time)
			return recording->rounds.items[additions->round].offset;
	return recording->header.data.offset + recording->header.data.size;
}

/* Pads the @size bytes at @record, which has room, adds any trailer and stores them. */
static void store(struct additions *additions, struct record *record, size_t size)
{
	const struct actor *actor = &additions->actor;
	struct insertion next = { place(additions), { additions->size, 0 } };
	size_t padded = roundup(size, sizeof(u64)), count = additions->insertions.count;

	memset((u8 *)record + size, 0, padded - size);
	record->size = padded;
	if (record->type < RECORD_ATTR)
		record->size += layout_trailer(&additions->recording->layout, additions->time,
					       actor->task.pid, actor->task.tid, actor->cpu,
					       (u8 *)record + padded);
	if (!additions->error &&
	    (!count || additions->insertions.items[count - 1].offset != next.offset))
		additions->error = vector_push(&additions->insertions, next);
	if (additions->error)
		return;
	additions->insertions.items[additions->insertions.count - 1].records.size += record->size;
	additions->size += record->size;
	fwrite_unlocked(record, record->size, 1, additions->file);
}

/* A per-task recording knows nothing of the others, and perf would show just a number. */
static void name_actor(struct additions *additions)
{
	const struct task *task = &additions->actor.task;
	struct task *last = &additions->named[task->tid % ARRAY_SIZE(additions->named)];
	struct {
		struct comm_record fixed;
		char rest[sizeof(task->comm) + TRAILER_MAX];
	} record;

	if (!task->tid || task->tid >= TID_LIMIT ||
	    additions->recording->named[task->tid / 8] >> task->tid % 8 & 1 ||
	    !memcmp(last, task, sizeof(*task)))
		return;
	*last = *task;
	record.fixed = (struct comm_record){ { PERF_RECORD_COMM, 0, 0 }, task->pid, task->tid };
	memcpy(record.rest, task->comm, sizeof(task->comm));
	store(additions, (void *)&record, sizeof(record.fixed) + strlen(task->comm) + 1);
}

void add_poke(struct additions *additions, u64 addr, const u8 *old, const u8 *new, size_t len)
{
	struct {
		struct poke_record fixed;
		u8 rest[2 * PIECE_MAX + sizeof(u64) + TRAILER_MAX];
	} record;
	size_t done = 0;

	name_actor(additions);
	do {
		u16 new_len = MIN(len - done, PIECE_MAX), old_len = old ? new_len : 0;

		record.fixed =
			(struct poke_record){ { PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL, 0 },
					      addr + done,
					      old_len,
					      new_len };
		memcpy(record.rest, (old ?: new) + done, old_len);
		memcpy(record.rest + old_len, new + done, new_len);
		store(additions, (void *)&record, sizeof(record.fixed) + old_len + new_len);
		additions->pokes++;
		done += new_len;
	} while (done < len);
}

void add_ksymbol(struct additions *additions, u64 addr, u64 size, const char *name, u16 flags)
{
	struct {
		struct ksymbol_record fixed;
		char rest[KSYMBOL_NAME_MAX + 1 + TRAILER_MAX];
	} record = { .fixed = { { PERF_RECORD_KSYMBOL, PERF_RECORD_MISC_KERNEL, 0 },
				addr,
				MIN(size, UINT32_MAX),
				PERF_RECORD_KSYMBOL_TYPE_OOL,
				flags } };
	size_t len = strnlen(name, KSYMBOL_NAME_MAX);

	name_actor(additions);
	memcpy(record.rest, name, len);
	store(additions, (void *)&record, sizeof(record.fixed) + len + 1);
	additions->symbols++;
}

void add_loss(struct additions *additions, u64 count)
{
	struct {
		struct lost_record fixed;
		u8 rest[TRAILER_MAX];
	} record = { .fixed = { { PERF_RECORD_LOST, 0, 0 }, 0, count } };

	store(additions, (void *)&record, sizeof(record.fixed));
	additions->losses++;
}

/* perf 5.10 does not know the build id here, and goes by the name. */
void add_mmap(struct additions *additions, u64 addr, u64 size, const struct object *object)
{
	struct {
		struct mmap_record fixed;
		struct mmap2_tail tail;
		char rest[PATH_MAX + TRAILER_MAX];
	} record = {
		.fixed = { { PERF_RECORD_MMAP2, PERF_RECORD_MISC_KERNEL | MISC_MMAP_BUILD_ID, 0 },
			   UINT32_MAX,
			   0,
			   addr,
			   size,
			   0 },
		.tail = { .build_id_size = BUILD_ID_SIZE, .prot = PROT_READ | PROT_EXEC },
	};
	size_t len = strnlen(object->name, PATH_MAX - 1);

	name_actor(additions);
	memcpy(record.tail.build_id, object->id, BUILD_ID_SIZE);
	memcpy(record.rest, object->name, len);
	store(additions, (void *)&record, sizeof(record.fixed) + sizeof(record.tail) + len + 1);
	additions->symbols++;
}

void add_build_id(struct additions *additions, const struct object *object)
{
	struct {
		struct build_id_record fixed;
		char rest[PATH_MAX + sizeof(u64)];
	} record = { .fixed = { { RECORD_BUILD_ID, PERF_RECORD_MISC_KERNEL, 0 }, .pid = -1 } };
	size_t len = strnlen(object->name, PATH_MAX - 1);

	memcpy(record.fixed.id, object->id, BUILD_ID_SIZE);
	memcpy(record.rest, object->name, len);
	store(additions, (void *)&record, sizeof(record.fixed) + len + 1);
}

int add_edit(struct additions *additions, u64 offset, u8 size, u64 value)
{
	return vector_push(&additions->edits, (struct edit){ offset, value, size });
}

static int compare_edits(const void *left, const void *right)
{
	return COMPARE(((const struct edit *)left)->offset, ((const struct edit *)right)->offset);
}

static int compare_insertions(const void *left, const void *right)
{
	const struct insertion *a = left, *b = right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->records.offset, b->records.offset);
}

int additions_finish(struct additions *additions)
{
	if (additions->error)
		return additions->error;
	if (fflush(additions->file) || ferror(additions->file))
		return fail_errno("cannot write a temporary file (set TMPDIR)");
	/* With --tail-synthesize, the preamble comes last. */
	vector_sort(&additions->insertions, compare_insertions);
	vector_sort(&additions->edits, compare_edits);
	return 0;
}

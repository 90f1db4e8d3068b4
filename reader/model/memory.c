// SPDX-License-Identifier: GPL-2.0-only
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model/memory.h"

#define CHUNK_PAGES 256U
#define CHUNK_SIZE  ((u64)CHUNK_PAGES * MEMORY_PAGE)
#define CHUNKS_MAX  32768U
#define HINTS	    512U

/* Mapped whole, but only the known pages are ever touched. */
struct chunk {
	u64 addr;
	u8 *bytes;
	u32 nr_known;
	bool known[CHUNK_PAGES];
};

struct memory {
	VECTOR(struct chunk) chunks; /* by address */
	u16 hints[HINTS];	     /* by the low bits of a chunk's number, its likely index */
};

int memory_open(struct memory **memory)
{
	*memory = calloc(1, sizeof(**memory));
	return *memory ? 0 : fail_memory();
}

void memory_close(struct memory *memory)
{
	if (!memory)
		return;
	vector_for_each(chunk, &memory->chunks)
		munmap(chunk->bytes, CHUNK_SIZE);
	free(memory->chunks.items);
	free(memory);
	malloc_trim(0);
}

static size_t page_in_chunk(u64 addr)
{
	return addr % CHUNK_SIZE / MEMORY_PAGE;
}

static size_t part_in_page(u64 addr, size_t len)
{
	return MIN(len, MEMORY_PAGE - addr % MEMORY_PAGE);
}

/* Of the chunk that holds @addr, or else of the first after it. */
static size_t chunk_index(const struct memory *memory, u64 addr)
{
	addr -= addr % CHUNK_SIZE;
	return count_leading(i, memory->chunks.count, memory->chunks.items[i].addr < addr);
}

static void update_hints(struct memory *memory)
{
	for (size_t i = 0; i < memory->chunks.count; i++)
		memory->hints[memory->chunks.items[i].addr / CHUNK_SIZE % HINTS] = i;
}

static inline bool chunk_holds(const struct memory *memory, size_t i, u64 addr)
{
	return i < memory->chunks.count && addr - memory->chunks.items[i].addr < CHUNK_SIZE;
}

static inline struct chunk *find_chunk(const struct memory *memory, u64 addr)
{
	size_t i = memory->hints[addr / CHUNK_SIZE % HINTS];

	if (chunk_holds(memory, i, addr))
		return &memory->chunks.items[i];
	i = chunk_index(memory, addr);
	return chunk_holds(memory, i, addr) ? &memory->chunks.items[i] : NULL;
}

static inline u8 *find_byte(const struct memory *memory, u64 addr)
{
	struct chunk *chunk = find_chunk(memory, addr);

	return chunk && chunk->known[page_in_chunk(addr)] ? chunk->bytes + addr % CHUNK_SIZE : NULL;
}

static int add_chunk(struct memory *memory, u64 addr, struct chunk **chunk)
{
	size_t i = chunk_index(memory, addr);
	u8 *bytes;

	if (memory->chunks.count == CHUNKS_MAX)
		return fail(E2BIG, "the code is spread over more than %u MB, which is the limit",
			    CHUNKS_MAX);
	if (vector_reserve(&memory->chunks, 1))
		return fail_memory();
	bytes = mmap(NULL, CHUNK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (bytes == MAP_FAILED)
		return fail_memory();
	*chunk = &memory->chunks.items[i];
	memmove(*chunk + 1, *chunk, (memory->chunks.count++ - i) * sizeof(**chunk));
	**chunk = (struct chunk){ .addr = addr - addr % CHUNK_SIZE, .bytes = bytes };
	update_hints(memory);
	return 0;
}

int memory_write(struct memory *memory, u64 addr, const void *bytes, size_t len)
{
	for (size_t done = 0, part; done < len; done += part, addr += part) {
		struct chunk *chunk = find_chunk(memory, addr);
		int err = chunk ? 0 : add_chunk(memory, addr, &chunk);

		if (err)
			return err;
		part = part_in_page(addr, len - done);
		chunk->nr_known += !chunk->known[page_in_chunk(addr)];
		chunk->known[page_in_chunk(addr)] = true;
		memcpy(chunk->bytes + addr % CHUNK_SIZE, (const u8 *)bytes + done, part);
	}
	return 0;
}

static __attribute__((noinline)) void patch_pages(struct memory *memory, u64 addr, const u8 *bytes,
						  size_t len)
{
	for (size_t done = 0, part; done < len; done += part, addr += part) {
		u8 *to = find_byte(memory, addr);

		part = part_in_page(addr, len - done);
		if (to)
			memmove(to, bytes + done, part);
	}
}

/* Replay spends its time here, and nearly always on one instruction within one page. */
void memory_patch(struct memory *memory, u64 addr, const void *bytes, size_t len)
{
	u8 *to = part_in_page(addr, len) == len ? find_byte(memory, addr) : NULL;

	if (to && len == 5)
		memcpy(to, bytes, 5);
	else if (to && len == 4)
		memcpy(to, bytes, 4);
	else if (to && len == 2)
		memcpy(to, bytes, 2);
	else
		patch_pages(memory, addr, bytes, len);
}

size_t memory_read(const struct memory *memory, u64 addr, void *bytes, size_t len)
{
	size_t done = 0;

	for (size_t part; done < len; done += part, addr += part) {
		const u8 *from = find_byte(memory, addr);

		if (!from)
			break;
		part = part_in_page(addr, len - done);
		memmove((u8 *)bytes + done, from, part);
	}
	return done;
}

/* A page that comes back must read as zeros, and the host's pages may be larger than ours. */
static void forget_pages(struct chunk *chunk, size_t first, size_t end)
{
	u8 *bytes = chunk->bytes + first * MEMORY_PAGE;
	size_t size = (end - first) * MEMORY_PAGE;

	for (size_t page = first; page < end; page++) {
		chunk->nr_known -= chunk->known[page];
		chunk->known[page] = false;
	}
	if (getpagesize() != MEMORY_PAGE || madvise(bytes, size, MADV_DONTNEED))
		memset(bytes, 0, size);
}

void memory_forget(struct memory *memory, u64 addr, u64 size)
{
	u64 first = addr / MEMORY_PAGE + (addr % MEMORY_PAGE != 0);
	u64 end = (addr + MIN(size, UINT64_MAX - addr)) / MEMORY_PAGE;

	if (first >= end)
		return;
	for (size_t i = chunk_index(memory, first * MEMORY_PAGE); i < memory->chunks.count;) {
		struct chunk *chunk = &memory->chunks.items[i];
		u64 base = chunk->addr / MEMORY_PAGE;

		if (base >= end)
			break;
		forget_pages(chunk, MAX(first, base) - base, MIN(end - base, CHUNK_PAGES));
		if (chunk->nr_known) {
			i++;
			continue;
		}
		munmap(chunk->bytes, CHUNK_SIZE);
		memmove(chunk, chunk + 1, (--memory->chunks.count - i) * sizeof(*chunk));
		update_hints(memory);
	}
}

const u8 *memory_page(const struct memory *memory, u64 addr)
{
	return find_byte(memory, addr);
}

const u8 *memory_span(const struct memory *memory, u64 addr, u64 limit, u64 *size)
{
	const struct chunk *chunk = find_chunk(memory, addr);

	*size = 0;
	for (size_t page = page_in_chunk(addr);
	     page < CHUNK_PAGES && chunk->known[page] && *size < limit; page++)
		*size += MEMORY_PAGE;
	return chunk->bytes + addr % CHUNK_SIZE;
}

const u8 *memory_next_page(const struct memory *memory, u64 *addr)
{
	for (size_t i = chunk_index(memory, *addr); i < memory->chunks.count; i++) {
		const struct chunk *chunk = &memory->chunks.items[i];
		u64 offset = roundup(MAX(*addr, chunk->addr) - chunk->addr, MEMORY_PAGE);

		for (; offset < CHUNK_SIZE; offset += MEMORY_PAGE) {
			if (chunk->known[offset / MEMORY_PAGE]) {
				*addr = chunk->addr + offset;
				return chunk->bytes + offset;
			}
		}
	}
	return NULL;
}

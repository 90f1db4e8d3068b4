// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <xxhash.h>

#include "export/cache.h"
#include "export/perfdata/objects.h"

/* Short enough for a file's name, with a number and ".ko" after it. */
#define NAME_ROOM 200

typedef VECTOR(struct life *) life_list;

/* With --kcore, perf reads nothing else.  Without kallsyms, it could name no data. */
bool objects_suit(const struct recording *recording)
{
	vector_for_each(module, &recording->modules)
		if (!module->offset)
			return false;
	return !recording->has_kcore && !recording->aux_type && !recording->layout.has_addresses &&
	       recording->origin.text;
}

/* A life, and the greatest end of any up to it in the order of addresses. */
struct place_of_life {
	struct life *life;
	u64 reach;
};

struct sampler {
	struct recording *recording;
	VECTOR(struct place_of_life) places;
};

static int compare_places(const void *left, const void *right)
{
	const struct place_of_life *a = left, *b = right;

	return COMPARE(a->life->region.addr, b->life->region.addr);
}

/* Unnamed code has no death, so of several the one that came last is there. */
static struct life *life_at(const struct sampler *sampler, u64 addr, u64 time)
{
	const struct place_of_life *places = sampler->places.items;
	size_t i = count_leading(j, sampler->places.count, places[j].life->region.addr <= addr);
	struct life *found = NULL;

	while (i-- && places[i].reach > addr) {
		struct life *life = places[i].life;

		if (addr < life_end(life) && life->born < time && time < life->died &&
		    (!found || life->born > found->born))
			found = life;
	}
	return found;
}

static int see_sample(const struct walk *walk, const struct record *record)
{
	const struct sampler *sampler = walk->context;
	struct layout *layout = &sampler->recording->layout;
	struct life *life;
	u64 ip, time;

	ip = record->type == PERF_RECORD_SAMPLE ? layout_kernel_ip(layout, record) : 0;
	if (!is_outlier(sampler->recording, ip))
		return 0;
	time = layout_time(layout, record);
	life = life_at(sampler, ip, time);
	if (life)
		life->sampled = MIN(life->sampled ?: time, time);
	return 0;
}

static const struct kernel_map *mmap_at(const struct recording *recording, const struct life *life)
{
	vector_for_each(module, &recording->modules)
		if (!life->born && life->region.kind == REGION_MODULE &&
		    module->addr == life->region.addr)
			return module;
	return NULL;
}

/* Classic filters are everywhere, and nobody asks about them: they are no reason on their own. */
static bool wants_object(const struct life *life)
{
	return life->sampled && life->region.kind != REGION_BPF_JIT &&
	       life->region.kind != KIND_UNNAMED;
}

int objects_find_samples(struct changes *changes, struct recording *recording)
{
	struct sampler sampler = { .recording = recording };
	u64 reach = 0;
	int err;

	if (!recording->has_outliers)
		return 0;
	err = vector_reserve(&sampler.places, changes->lives.count);
	if (err)
		return err;
	vector_for_each(life, &changes->lives)
		if (is_innermost(life) && life->region.kind != REGION_KERNEL &&
		    !mmap_at(recording, life))
			sampler.places.items[sampler.places.count++].life = life;
	vector_sort(&sampler.places, compare_places);
	vector_for_each(place, &sampler.places) {
		reach = MAX(reach, life_end(place->life));
		place->reach = reach;
	}
	if (sampler.places.count)
		err = recording_walk(recording,
				     &(struct walk){ .visit = see_sample, .context = &sampler });
	free(sampler.places.items);
	if (err)
		return err;
	vector_for_each(life, &changes->lives)
		if (wants_object(life))
			return 1;
	return 0;
}

/* Sums up a region's place and its code.  Returns false if some of that is not known. */
static bool hash_region(XXH128_hash_t *hash, const struct state *state, const struct region *region)
{
	u8 bytes[MEMORY_PAGE];

	for (u64 at = region->addr, end = at + region->size, len; at < end; at += len) {
		len = MIN(sizeof(bytes), end - at);
		if (memory_read(state->memory, at, bytes, len) != len)
			return false;
		hash->low64 = XXH64(bytes, len, hash->low64 ^ at);
		hash->high64 = XXH64(bytes, len, hash->high64 + hash->low64);
	}
	return true;
}

/* The same code has the same id, so recordings share files.  @only is NULL for the kernel. */
static bool make_id(const struct objects *objects, const struct region *only, const char *name,
		    u8 id[BUILD_ID_SIZE])
{
	const char *boot_id = replay_identity(objects->replay)->boot_id;
	const struct state *state = replay_state(objects->replay);
	XXH128_hash_t hash = { XXH64(boot_id, strlen(boot_id), 0), XXH64(name, strlen(name), 0) };

	if (only && !hash_region(&hash, state, only))
		return false;
	regions_for_each(region, state->regions)
		if (!only && region->kind == REGION_KERNEL && !hash_region(&hash, state, region))
			return false;
	memcpy(mempcpy(id, &hash, sizeof(hash)), "poke", BUILD_ID_SIZE - sizeof(hash));
	return true;
}

/* @replaced is the recording's name for the code, or NULL if it has none. */
static int write_object(struct objects *objects, struct object *object, const struct region *only,
			const char *name, const char *replaced)
{
	char id[2 * BUILD_ID_SIZE + 1], path[PATH_MAX];
	struct image_options options = { .build_id = id, .only = only, .only_kernel = !only };
	int err;

	if (!make_id(objects, only, name, object->id))
		return 0;
	hex_format(id, sizeof(id), object->id, BUILD_ID_SIZE);
	err = cache_put(objects->cache, name, replay_state(objects->replay),
			replay_identity(objects->replay), &options, path);
	if (err)
		return err;
	object->replaces = replaced;
	object->name = strdup(replaced ?: path);
	objects->count++;
	return object->name ? 0 : fail_memory();
}

static bool has_same_name(const struct life *a, const struct life *b)
{
	return a->region.kind == b->region.kind &&
	       !strncmp(a->region.name, b->region.name, NAME_ROOM);
}

/*
 * perf calls a file NAME.ko "[NAME]", and takes all files of one name for the
 * same.  So a second module or trampoline of a name is NAME#2.
 */
static void name_file(const struct changes *changes, const struct recording *recording,
		      const struct life *life, char name[NAME_MAX])
{
	unsigned int number = 1;
	char *end;

	vector_for_each(other, &changes->lives)
		number += other != life && has_same_name(other, life) &&
			  (other->object.name || mmap_at(recording, other));
	end = name + snprintf(name, NAME_MAX, "%.*s%s", NAME_ROOM, life->region.name,
			      life->region.kind == REGION_MODULE_INIT ? ".init" : "");
	if (number > 1)
		end += sprintf(end, "#%u", number);
	if (is_module(&life->region))
		memcpy(end, ".ko", sizeof(".ko"));
	for (char *c = name; *c; c++)
		if (*c == '/' || *c <= ' ' || (c == name && *c == '.'))
			*c = '_';
}

/* The places where perf looks for a vmlinux. */
static bool has_debug_info(const char *cache, const struct recording *recording,
			   const struct identity *identity)
{
	static const char *const places[][2] = {
		{ "/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", "" },
		{ "/usr/lib/debug/boot/vmlinux-", ".debug" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/usr/lib/debug/lib/modules/", "/vmlinux" },
	};
	const char *id = identity->build_id;
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(path, sizeof(path), "%s%s%s", places[i][0], identity->release,
			 places[i][1]);
		if (is_debug_file(path, id))
			return true;
	}
	return is_debug_file("vmlinux", id) || is_debug_file("/boot/vmlinux", id) ||
	       is_debug_file(recording->origin.vmlinux, id) ||
	       (cache_has(cache, id, path) && is_debug_file(path, id));
}

/*
 * Once perf has objects it does without kcore, so the kernel needs one too.
 * Then perf does without kallsyms as well, so each module does.
 */
static int write_kernel(struct objects *objects, struct changes *changes,
			const struct recording *recording)
{
	const char *vmlinux = recording->origin.vmlinux;
	char name[NAME_MAX];
	int err = write_object(objects, &changes->kernel, NULL, "vmlinux",
			       *vmlinux ? vmlinux : KERNEL_MAP_NAME);

	vector_for_each(life, &changes->lives) {
		const struct kernel_map *module = mmap_at(recording, life);

		if (err || !changes->kernel.name || !module)
			continue;
		name_file(changes, recording, life, name);
		err = write_object(objects, &life->object, &life->region, name, module->name);
	}
	return err;
}

static int compare_sampled(const void *left, const void *right)
{
	const struct life *const *a = left, *const *b = right;

	return COMPARE((*a)->sampled, (*b)->sampled);
}

static int advance(struct objects *objects, u64 time)
{
	return replay_advance(objects->replay, clock_revert(objects->clock, objects->at ?: time));
}

/* Each has the code that it had at its first sample. */
static int write_sampled(struct objects *objects, struct changes *changes,
			 const struct recording *recording)
{
	life_list sampled = {};
	char name[NAME_MAX];
	int err = 0;

	vector_for_each(life, &changes->lives)
		if (!err && life->sampled)
			err = vector_push(&sampled, life);
	vector_sort(&sampled, compare_sampled);
	for (size_t i = 0; !err && i < sampled.count; i++) {
		struct life *life = sampled.items[i];

		name_file(changes, recording, life, name);
		err = advance(objects, life->sampled) ?:
			      write_object(objects, &life->object, &life->region, name, NULL);
	}
	free(sampled.items);
	return err;
}

int objects_write(struct objects *objects, struct changes *changes,
		  const struct recording *recording)
{
	int err = advance(objects, changes->first);

	/* Source lines are worth more than patched sites, unless those are what is asked for. */
	if (!err && (objects->at || !has_debug_info(objects->cache, recording, &changes->identity)))
		err = write_kernel(objects, changes, recording);
	changes->has_objects = true;
	return err ?: write_sampled(objects, changes, recording);
}

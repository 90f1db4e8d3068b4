// SPDX-License-Identifier: GPL-2.0-only
#include "export/perfdata/merge.h"
#include "forge/merging.h"
#include "model/names.h"

static int merge_with(struct merge merge, const char *in, const char *out)
{
	struct timeline timeline = {};
	struct replay *replay = NULL;
	char draft[PATH_MAX];
	int err = recording_open(&merge.recording, in);

	if (err)
		return err;
	assert_ok(replay_open(&replay, "journal", NULL, merge_state(&merge)));
	assert_ok(timeline_read(&timeline, "journal", NULL));
	err = merge_check(merge.recording, replay_identity(replay), &timeline) ?:
		      merge_plan(&merge, replay, &timeline)		       ?:
		      output_draft(&merge.additions, out, true, draft)	       ?:
										 rename(draft, out);
	merge_free(&merge);
	timeline_free(&timeline);
	replay_close(replay);
	return err;
}

int merge_files(const char *in, const char *out)
{
	return merge_with((struct merge){}, in, out);
}

int merge_files_at(const char *in, const char *out, u64 at)
{
	return merge_with((struct merge){ .at = at }, in, out);
}

int merge_files_into_cache(const char *in, const char *out)
{
	return merge_with((struct merge){ .cache = "cache", .journal = "journal" }, in, out);
}

struct forge_options plain_recording(void)
{
	struct forge_options options = {};

	synth_identity(&(struct synth_options){}, &options.identity);
	return options;
}

struct replay *replay_at(u64 time)
{
	struct replay *replay;

	assert_ok(replay_open(&replay, "journal", NULL, STATE_MEMORY | STATE_SYMBOLS));
	assert_ok(replay_advance(replay, time));
	return replay;
}

static void assert_name(const struct view *view, const struct state *state, u64 addr)
{
	const char *name = view_name(view, addr);
	struct place place;

	expect(name, "no map at %#" PRIx64, addr);
	ck_assert(state_locate(state, addr, &place));
	/* kallsyms names what is in kcore, and the kernel a trampoline that it describes. */
	expect((place.module && !strcmp(name, "kcore")) || strstr(name, place.name) ||
		       !strcmp(name, "ftrace_trampoline"),
	       "%s is called %s", place.name, name);
}

static void assert_view(const struct view *view, const struct state *state)
{
	regions_for_each(region, state->regions) {
		const struct region *next = regions_next(region);
		const u8 *page = NULL;

		if (region->kind == REGION_POOL ||
		    (next && next->addr < region->addr + region->size))
			continue;
		for (u64 addr = region->addr; addr < region->addr + region->size; addr++) {
			if (!page || addr % MEMORY_PAGE == 0)
				page = memory_page(state->memory, addr - addr % MEMORY_PAGE);
			expect(view_byte(view, addr) == page[addr % MEMORY_PAGE],
			       "at %" PRIu64 ", %s+%#" PRIx64 " is %d, not %d", state->time,
			       region->name, addr - region->addr, view_byte(view, addr),
			       page[addr % MEMORY_PAGE]);
		}
		if (region->kind != REGION_KERNEL) {
			assert_name(view, state, region->addr);
			assert_name(view, state, region->addr + region->size / 2);
		}
	}
}

void check_sample(const struct view *view, u64 time, void *replay)
{
	assert_ok(replay_advance(replay, time));
	assert_view(view, replay_state(replay));
}

void check_instant(const struct view *view, u64, void *replay)
{
	assert_view(view, replay_state(replay));
}

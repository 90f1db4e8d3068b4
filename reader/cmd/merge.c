// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/merging.h"
#include "cmd/query.h"
#include "export/cache.h"
#include "print/date.h"
#include "target/device.h"

/* How long a recorder may make no headway. */
#define PATIENCE_MS 60000

/* A recording on another clock needs the drift since the recorder last wrote. */
static int add_clocks_of_now(struct timeline *timeline)
{
	struct textpoke_clocks now;
	int device = device_open(), err;

	if (device < 0)
		return device;
	err = device_clocks(device, &now);
	close(device);
	return err ?: vector_push(&timeline->clocks, now);
}

/* An idle recorder writes nothing: once it has all that the kernel sent, it covers up to now. */
static int catch_up(struct merge_source *source, const char *boot)
{
	struct present present;
	int err = present_find(source->path, boot, PATIENCE_MS, &present);

	if (err)
		return err;
	timeline_free(&source->timeline);
	err = timeline_read(&source->timeline, source->path, boot);
	if (err)
		return err;
	source->timeline.last = MAX(source->timeline.last, present.known);
	return present.why ?: add_clocks_of_now(&source->timeline);
}

static int try_boot(struct merge_source *source, const struct merge *merge, const char *path,
		    const char *boot)
{
	const struct recording *recording = merge->recording;
	int err = merge_source_open(source, merge, path, boot), why;

	if (err)
		return err;
	err = merge_check(recording, replay_identity(source->replay), &source->timeline);
	if (error_code(err) != ERANGE || !journal_is_growing(replay_journal(source->replay)))
		return err;
	/* The recorder may be stuck, and yet have got far enough. */
	why = catch_up(source, boot);
	err = merge_check(recording, replay_identity(source->replay), &source->timeline);
	return err ? why ?: err : 0;
}

/* Without KASLR every boot has the same addresses, and any that lasted long enough fits. */
static int fail_ambiguous(const struct recording *recording, struct text *boots)
{
	return fail(EXDEV,
		    "%s fits several boots, and the file's date is of none of them; "
		    "choose with --boot:%s",
		    recording->name, text_string(boots));
}

static void put_boot(struct text *text, const struct merge_source *source,
		     const struct recording *recording)
{
	put(text, replay_identity(source->replay)->boot_id);
	put(text, ", recorded at ");
	put_date(text, (s64)merge_wall_time(recording, &source->timeline));
}

/* If no boot will do, the refusal is that of the latest one that comes closest. */
static int search_boots(struct merge_source *source, const struct merge *merge, const char *path)
{
	const struct recording *recording = merge->recording;
	struct text fitting = {};
	int refusal = 0, count = 0, found = 0, err;
	char boot[16];

	for (int back = 0;; back++) {
		snprintf(boot, sizeof(boot), "%d", -back);
		err = try_boot(source, merge, path, boot);
		if (!err && merge_is_dated(recording, &source->timeline))
			goto out;
		if (!source->replay)
			break;
		if (!err) {
			found = back;
			count++;
			put_format(&fitting, "\n  %3s  ", boot);
			put_boot(&fitting, source, recording);
		} else if (!refusal ||
			   (error_code(err) == ERANGE && error_code(refusal) == EXDEV)) {
			refusal = err;
		}
		merge_source_close(source);
	}
	snprintf(boot, sizeof(boot), "%d", -found);
	if (count == 1)
		err = try_boot(source, merge, path, boot);
	else
		err = count ? fail_ambiguous(recording, &fitting) : refusal ?: err;
out:
	free(fitting.items);
	return err;
}

static int find_boot(struct merge_source *source, const struct merge *merge,
		     const struct query *query)
{
	const struct recording *recording = merge->recording;
	struct text text = {};
	struct stat st;
	int err;

	if (query->boot || stat(query->path, &st) || !S_ISDIR(st.st_mode))
		return try_boot(source, merge, query->path, query->boot);
	err = search_boots(source, merge, query->path);
	if (err)
		return err;
	put_boot(&text, source, recording);
	note("taking %s to be from boot %s", recording->name, text_string(&text));
	free(text.items);
	return 0;
}

static void let_writer_end(int)
{
}

/* In a pipeline, the first Ctrl-C is for perf, which then ends its recording. */
static int open_input(struct recording **recording, const char *input)
{
	struct sigaction once = { .sa_handler = let_writer_end,
				  .sa_flags = SA_RESETHAND | SA_RESTART },
			 before;
	int err;

	if (strcmp(input, "-") != 0)
		return recording_open(recording, input);
	sigaction(SIGINT, &once, &before);
	err = recording_open(recording, input);
	sigaction(SIGINT, &before, NULL);
	return err;
}

/* The instant is one of the recording's boot, and that is not known until now. */
static int find_instant(struct merge *merge, struct merge_source *source, struct query *query)
{
	static char boot_id[sizeof(merge->changes.identity.boot_id)];
	int err;

	memcpy(boot_id, replay_identity(source->replay)->boot_id, sizeof(boot_id));
	query->boot = boot_id;
	replay_close(query->replay);
	query->replay = NULL;
	err = query_reopen(query, 0, &query->replay) ?: query_at(query, &merge->at);
	if (err)
		return err;
	merge_source_close(source);
	return try_boot(source, merge, query->path, boot_id);
}

static int open_with_input(struct merge *merge, struct merge_source *source, struct query *query,
			   const char *input)
{
	int err = open_input(&merge->recording, input) ?: find_boot(source, merge, query);

	return err || !query->at ? err : find_instant(merge, source, query);
}

static int open_alone(struct merge *merge, struct merge_source *source, struct query *query)
{
	int err;

	if (query->at) {
		err = query_at(query, &merge->at);
		merge->since = merge->until = merge->at;
	} else {
		err = query_range(query, false, &merge->since, &merge->until);
	}
	return err ?: merge_source_open(source, merge, query->path, query->boot);
}

static int merge_query(struct query *query, const char *input, const char *output, bool use_cache)
{
	struct merge_source source = {};
	struct merge merge = {};
	char cache[PATH_MAX];
	int err;

	if (input && use_cache && cache_find(cache))
		merge.cache = cache;
	err = input ? open_with_input(&merge, &source, query, input) :
		      open_alone(&merge, &source, query);
	if (!err)
		err = merge_into(&merge, &source, output);
	merge_source_close(&source);
	merge_free(&merge);
	return err;
}

static int run_merge(int argc, char **argv)
{
	static const struct option options[] = {
		{ "input", required_argument, NULL, 'i' },
		{ "output", required_argument, NULL, 'o' },
		{ "no-buildid-cache", no_argument, NULL, 'N' },
		AT_OPTION,
		BOOT_OPTION,
		RANGE_OPTIONS,
		OPTIONS_END,
	};
	const char *input = NULL, *output = NULL;
	struct query query = {};
	bool use_cache = true;
	int option, err;

	while ((option = next_option(argc, argv, BOOT_LETTERS RANGE_LETTERS "Ni:o:", options)) !=
	       -1) {
		if (option == 'i')
			input = optarg;
		else if (option == 'o')
			output = optarg;
		else if (option == 'N')
			use_cache = false;
		else
			query_option(&query, option);
	}
	if (!output || !*output)
		return usage_error("name the recording to write, with -o");
	if (input && (query.since || query.until))
		return usage_error(
			"with -i, the recording sets the time; drop --since and --until");
	if (query.at && (query.since || query.until))
		return usage_error("--at names one instant; drop --since and --until");
	if (!strcmp(output, "-") && isatty(STDOUT_FILENO))
		return usage_error(
			"a recording is not for a terminal; pipe it to 'perf script -i -'");
	err = query_open(&query, argc - optind, argv + optind, 0);
	if (!err)
		err = merge_query(&query, input, output, use_cache);
	return query_close(&query, err);
}

const struct command merge_command = {
	.name = "merge",
	.summary = "add a journal's changes to a perf recording",
	.help = "usage: textpoke merge [JOURNAL] [-i IN] -o OUT [OPTION...]\n"
		"\n"
		"Copies the perf recording IN to OUT, and adds the changes to the kernel's code\n"
		"that it lacks.  The journal must have run all through it.  Without -i, OUT holds\n"
		"the changes alone.\n"
		"\n"
		"  -i, --input IN        a file or a directory, or - for a pipe\n"
		"  -o, --output OUT      - for a pipe; an existing one is kept as OUT.old\n"
		"      --at TIME         give all of IN the code of that instant, for a trace\n"
		"                        that cannot follow time: CoreSight, or Intel PT with\n"
		"                        no timestamps\n"
		"  -N, --no-buildid-cache\n"
		"                        put no files for 'perf annotate' in perf's cache\n" BOOT_HELP
		"                        (default: the one that IN was recorded in)\n"
		"Without -i:\n" RANGE_HELP "\n" JOURNAL_HELP TIME_HELP "\n"
		"Examples:\n"
		"  textpoke merge -i perf.data -o merged.data\n"
		"  perf record -a -o - sleep 1 | textpoke merge -i - -o - | perf report -i -\n"
		"  textpoke merge -i etm.data --at 1234.5 -o instant.data\n"
		"  textpoke merge --since -1h -o changes.data\n",
	.run = run_merge,
};

// SPDX-License-Identifier: GPL-2.0-only
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/merging.h"
#include "cmd/query.h"
#include "print/date.h"
#include "target/device.h"

static int wait_for_seq(struct journal *journal, u64 seq)
{
	struct source *source = journal_source(journal);
	int result = journal_seek(journal, UINT64_MAX), waited_ms = 0;
	struct event event;

	journal_set_needs(journal, &(struct journal_needs){ .until = UINT64_MAX });
	while (!result) {
		while ((result = source->next(source, &event)) > 0)
			if (event.seq >= seq)
				return 0;
		if (!result)
			result = journal_nap(&waited_ms);
	}
	return result;
}

/* An idle recorder writes nothing: once it has all that the kernel sent, it covers up to now. */
static int catch_up(struct merge_source *source, const char *boot)
{
	struct textpoke_barrier barrier;
	struct textpoke_clocks now;
	struct journal *journal;
	int device = device_open(), err;

	if (device < 0)
		return device;
	err = device_clocks(device, &now) ?: device_barrier(device, &barrier);
	close(device);
	if (err)
		return err;
	err = journal_open(&journal, source->path, boot);
	if (err)
		return err;
	err = wait_for_seq(journal, barrier.settled);
	journal_close(journal);
	if (err)
		return err;

	timeline_free(&source->timeline);
	err = timeline_read(&source->timeline, source->path, boot);
	if (err)
		return err;
	source->timeline.last = MAX(source->timeline.last, now.perf);
	return vector_push(&source->timeline.clocks, now);
}

static int try_boot(struct merge_source *source, const struct recording *recording,
		    const char *path, const char *boot)
{
	int err = merge_source_open(source, path, boot);

	if (err)
		return err;
	err = merge_check(recording, replay_identity(source->replay), &source->timeline);
	if (error_code(err) != ERANGE || !journal_is_growing(replay_journal(source->replay)))
		return err;
	return catch_up(source, boot) ?:
		       merge_check(recording, replay_identity(source->replay), &source->timeline);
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
static int search_boots(struct merge_source *source, const struct recording *recording,
			const char *path)
{
	struct text fitting = { 0 };
	int refusal = 0, count = 0, found = 0, err;
	char boot[16];

	for (int back = 0;; back++) {
		snprintf(boot, sizeof(boot), "%d", -back);
		err = try_boot(source, recording, path, boot);
		if (!err && merge_is_dated(recording, &source->timeline))
			goto out;
		if (!source->replay)
			break;
		if (!err) {
			found = back;
			count++;
			put_format(&fitting, "\n  %3s  ", boot);
			put_boot(&fitting, source, recording);
		} else if (!refusal || (error_code(err) == ERANGE && error_code(refusal) == EXDEV)) {
			refusal = err;
		}
		merge_source_close(source);
	}
	snprintf(boot, sizeof(boot), "%d", -found);
	if (count == 1)
		err = try_boot(source, recording, path, boot);
	else
		err = count ? fail_ambiguous(recording, &fitting) : refusal ?: err;
out:
	free(fitting.items);
	return err;
}

static int find_boot(struct merge_source *source, const struct recording *recording,
		     const struct query *query)
{
	struct text text = { 0 };
	struct stat st;
	int err;

	if (query->boot || stat(query->path, &st) || !S_ISDIR(st.st_mode))
		return try_boot(source, recording, query->path, query->boot);
	err = search_boots(source, recording, query->path);
	if (err)
		return err;
	put_boot(&text, source, recording);
	note("taking %s to be from boot %s", recording->name, text_string(&text));
	free(text.items);
	return 0;
}

static void let_writer_end(int signal)
{
	(void)signal;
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

static int merge_query(struct query *query, const char *input, const char *output)
{
	struct merge_source source = { 0 };
	struct merge merge = { 0 };
	int err;

	if (input)
		err = open_input(&merge.recording, input) ?:
			      find_boot(&source, merge.recording, query);
	else
		err = query_range(query, false, &merge.since, &merge.until) ?:
			      merge_source_open(&source, query->path, query->boot);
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
		BOOT_OPTION,
		RANGE_OPTIONS,
		OPTIONS_END,
	};
	const char *input = NULL, *output = NULL;
	struct query query = { 0 };
	int option, err;

	while ((option = next_option(argc, argv, BOOT_LETTERS RANGE_LETTERS "i:o:", options)) !=
	       -1) {
		if (option == 'i')
			input = optarg;
		else if (option == 'o')
			output = optarg;
		else
			query_option(&query, option);
	}
	if (!output || !*output)
		return usage_error("name the recording to write, with -o");
	if (input && (query.since || query.until))
		return usage_error(
			"with -i, the recording sets the time; drop --since and --until");
	if (!strcmp(output, "-") && isatty(STDOUT_FILENO))
		return usage_error(
			"a recording is not for a terminal; pipe it to 'perf script -i -'");
	err = query_open(&query, argc - optind, argv + optind, 0);
	if (!err)
		err = merge_query(&query, input, output);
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
		"  -o, --output OUT      - for a pipe; an existing one is kept as OUT.old\n" BOOT_HELP
		"                        (default: the one that IN was recorded in)\n"
		"Without -i:\n" RANGE_HELP "\n" JOURNAL_HELP TIME_HELP "\n"
		"Examples:\n"
		"  textpoke merge -i perf.data -o merged.data\n"
		"  perf record -a -o - sleep 1 | textpoke merge -i - -o - | perf report -i -\n"
		"  textpoke merge --since -1h -o changes.data\n",
	.run = run_merge,
};

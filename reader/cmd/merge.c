// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/merge.h"
#include "cmd/query.h"
#include "live/device.h"
#include "perfdata/files.h"

#define POLL_MS	    10
#define PATIENCE_MS 10000

int merge_source_open(struct merge_source *source, const char *path, const char *boot)
{
	*source = (struct merge_source){ .path = path };
	return journal_open(&source->journal, path, boot) ?:
		       timeline_read(&source->timeline, path, boot);
}

void merge_source_close(struct merge_source *source)
{
	if (source->journal && journal_warning(source->journal))
		note("%s", journal_warning(source->journal));
	if (source->journal)
		journal_close(source->journal);
	timeline_free(&source->timeline);
	*source = (struct merge_source){ 0 };
}

static void put_quoted(const char *word)
{
	if (!word[strspn(
		    word,
		    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:_")]) {
		fputs(word, stderr);
		return;
	}
	fputc('\'', stderr);
	for (; *word; word++)
		*word == '\'' ? fputs("'\\''", stderr) : fputc(*word, stderr);
	fputc('\'', stderr);
}

static int refuse_coresight(const struct merge *merge, const char *journal)
{
	size_t number = 0;

	note("code changed while %s was recorded; these commands decode each stretch without change:",
	     merge->recording->name);
	vector_for_each(stretch, &merge->changes.stretches) {
		if (stretch->first > stretch->last)
			continue;
		fputs("  textpoke image ", stderr);
		put_quoted(journal);
		fprintf(stderr,
			" --boot %s --at " TIME_FORMAT " -o kernel-%zu.elf\n  perf script -i ",
			merge->changes.identity.boot_id, TIME_PARTS(stretch->at), ++number);
		put_quoted(merge->recording->name);
		fprintf(stderr,
			" --vmlinux kernel-%zu.elf --time " TIME_FORMAT "," TIME_FORMAT "\n",
			number, TIME_PARTS(stretch->first), TIME_PARTS(stretch->last));
	}
	return fail(ENOTSUP, "a CoreSight recording cannot be merged: perf applies every change "
			     "before it decodes, and would read the wrong code for early trace");
}

static int write_to_device(const struct additions *additions, const char *path)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), err;

	if (fd < 0)
		return fail_errno("cannot open %s", path);
	err = output_stream(additions, fd, path);
	close(fd);
	return err;
}

/* As perf does, this drops an earlier OUT.old, which rename() will not do for a directory. */
static int make_way(const struct recording *recording, const char *path)
{
	char old[PATH_MAX + 16];
	struct stat in, st;

	if (access(path, F_OK))
		return 0;
	snprintf(old, sizeof(old), "%s.old", path);
	if (!stat(recording->name, &in) && !stat(old, &st) && in.st_dev == st.st_dev &&
	    in.st_ino == st.st_ino)
		return fail(EEXIST, "keeping %s as %s would replace the input; name another output",
			    path, old);
	remove_tree(old);
	return keep_old(path);
}

/* A signal waits until the draft is in place, or gone. */
static int write_to_path(const struct additions *additions, const char *path, bool in_place)
{
	char draft[PATH_MAX];
	sigset_t all, before;
	int err;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	err = output_draft(additions, path, !in_place, draft);
	if (!err) {
		err = in_place ? 0 : make_way(additions->recording, path);
		if (!err && rename(draft, path))
			err = fail_errno("cannot create %s", path);
		if (err)
			remove_tree(draft);
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}

/* A mistyped name must not move a directory out of the way. */
static int write_output(const struct additions *additions, const char *output)
{
	const struct recording *recording = additions->recording;
	char path[PATH_MAX + sizeof("/data")];
	struct stat st;

	if (!output) {
		snprintf(path, sizeof(path), "%s%s", recording->name,
			 recording->is_directory ? "/data" : "");
		return write_to_path(additions, path, true);
	}
	if (!strcmp(output, "-"))
		return output_stream(additions, STDOUT_FILENO, "the standard output");
	snprintf(path, sizeof(path), "%s/data", output);
	if (!stat(output, &st) && !S_ISREG(st.st_mode) && access(path, F_OK))
		return S_ISDIR(st.st_mode) ?
			       fail(EISDIR, "%s is a directory, and no recording; name a new one",
				    output) :
			       write_to_device(additions, output);
	snprintf(path, sizeof(path), "%s", output);
	for (size_t len = strlen(path); len > 1 && path[len - 1] == '/';)
		path[--len] = '\0';
	return write_to_path(additions, path, false);
}

int merge_into(struct merge *merge, struct merge_source *source, const char *output)
{
	const struct additions *additions = &merge->additions;
	int err;

	/* A file that may grow no more is a full disk, and no reason to die. */
	signal(SIGXFSZ, SIG_IGN);
	err = merge_plan(merge, journal_source(source->journal), &source->timeline);
	if (err == MERGE_STRETCHES)
		return refuse_coresight(merge, source->path);
	err = err ?: write_output(additions, output);
	if (err)
		return err;
	if (merge->recording->is_merged)
		note("%s has been merged before; nothing was added", merge->recording->name);
	else
		note("added %" PRIu64 " poke and %" PRIu64 " symbol records to %s",
		     additions->pokes, additions->symbols,
		     !output		 ? merge->recording->name :
		     strcmp(output, "-") ? output :
					   "the output");
	if (additions->losses)
		note("the journal has %" PRIu64 " gap%s in this time; perf shows each as a loss",
		     additions->losses, additions->losses == 1 ? "" : "s");
	return 0;
}

static int wait_for_seq(struct journal *journal, u64 seq)
{
	struct source *source = journal_source(journal);
	int found = journal_seek(journal, UINT64_MAX);
	struct event event;

	journal_set_needs(journal, &(struct journal_needs){ .until = UINT64_MAX });
	for (int waited = 0; found >= 0 && waited < PATIENCE_MS; waited += POLL_MS) {
		while ((found = source->next(source, &event)) > 0)
			if (event.seq >= seq)
				return 0;
		usleep(POLL_MS * 1000);
	}
	if (found)
		return found;
	return fail(ETIMEDOUT, "the journal does not catch up with the kernel; "
			       "is its recorder stopped, or its disk full?");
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
	err = err ?: journal_open(&journal, source->path, boot);
	if (err)
		return err;
	err = wait_for_seq(journal, barrier.settled);
	journal_close(journal);
	timeline_free(&source->timeline);
	err = err ?: timeline_read(&source->timeline, source->path, boot);
	source->timeline.last = MAX(source->timeline.last, now.perf);
	return err ?: vector_push(&source->timeline.clocks, now);
}

static int try_boot(struct merge_source *source, const struct recording *recording,
		    const char *path, const char *boot)
{
	int err = merge_source_open(source, path, boot);

	if (err)
		return err;
	err = merge_check(recording, &journal_source(source->journal)->identity, &source->timeline);
	if (err != -ERANGE || !journal_is_growing(source->journal))
		return err;
	return catch_up(source, boot) ?:
		       merge_check(recording, &journal_source(source->journal)->identity,
				   &source->timeline);
}

/* If no boot will do, the refusal is that of the latest one that comes closest. */
static int find_boot(struct merge_source *source, const struct recording *recording,
		     const struct query *query)
{
	int err = try_boot(source, recording, query->path, query->boot);

	for (int back = 1; !query->boot && (err == -EXDEV || err == -ERANGE); back++) {
		char boot[16], *refusal = strdup(failure());
		int older;

		snprintf(boot, sizeof(boot), "-%d", back);
		merge_source_close(source);
		older = try_boot(source, recording, query->path, boot);
		if (!older || (older == -ERANGE && err == -EXDEV) || !refusal)
			err = older;
		else
			err = fail(-err, "%s", refusal);
		free(refusal);
		if (!source->journal)
			break;
	}
	return err;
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
	err = err ?: merge_into(&merge, &source, output);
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

	while ((option = next_option(argc, argv, BOOT_LETTERS RANGE_LETTERS "i:o:", options)) != -1)
		if (!query_option(&query, option))
			*(option == 'i' ? &input : &output) = optarg;
	if (!output || !*output)
		return usage_error("name the recording to write, with -o");
	if (input && (query.since || query.until))
		return usage_error(
			"with -i, the recording sets the time; drop --since and --until");
	if (!strcmp(output, "-") && isatty(STDOUT_FILENO))
		return usage_error(
			"a recording is not for a terminal; pipe it to 'perf script -i -'");
	err = query_open(&query, argc - optind, argv + optind, 0);
	return query_close(&query, err ?: merge_query(&query, input, output));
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

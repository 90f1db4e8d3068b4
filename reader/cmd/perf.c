// SPDX-License-Identifier: GPL-2.0-only
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/merging.h"
#include "cmd/session.h"
#include "export/perfdata/files.h"
#include "journal/journal.h"

/* A recording as it was before perf ran. */
struct known {
	ino_t inode;
	struct timespec changed;
};

struct outputs {
	const char *path; /* as perf was told, or "-" */
	FILE *pipe;	  /* holds what perf sends down one */
	VECTOR(struct known) before;
};

/*
 * perf's options end where its command begins, so -o can be found only by knowing
 * which take a value.  The flags here would pass for abbreviations of those.
 */
static const char *find_output(int argc, char **argv)
{
	static const char *const with_value[] = {
		"affinity",
		"branch-filter",
		"call-graph",
		"cgroup",
		"clang-opt",
		"clang-path",
		"clockid",
		"control",
		"count",
		"cpu",
		"delay",
		"event",
		"filter",
		"freq",
		"max-size",
		"mmap-flush",
		"mmap-pages",
		"num-thread-synthesize",
		"off-cpu-thresh",
		"pfm-events",
		"pid",
		"proc-map-timeout",
		"realtime",
		"setup-filter",
		"switch-max-files",
		"switch-output-event",
		"synth",
		"tid",
		"uid",
		"vmlinux",
	};
	struct option options[ARRAY_SIZE(with_value) + 4] = {
		{ "output", required_argument, NULL, 'o' },
		{ "off-cpu", no_argument, NULL, 0 },
		{ "switch-output", optional_argument, NULL, 0 },
	};
	const char *output = NULL;
	int option;

	for (size_t i = 0; i < ARRAY_SIZE(with_value); i++)
		options[i + 3] = (struct option){ with_value[i], required_argument, NULL, 0 };
	optind = 0;
	while ((option = getopt_long(argc, argv, "+:C:D:F:G:I::S::c:e:j:k:m:o:p:r:t:u:z::", options,
				     NULL)) != -1)
		if (option == 'o')
			output = optarg;
	return output;
}

/* With --switch-output or --timestamp-filename, perf adds a time of 16 digits to the name. */
static int list_outputs(const char *path, glob_t *found)
{
	char pattern[2 * PATH_MAX + 128], *end = pattern;

	for (size_t i = 0; path[i] && i < PATH_MAX; i++)
		end += sprintf(end, strchr("*?[\\", path[i]) ? "\\%c" : "%c", path[i]);
	if (glob(pattern, 0, NULL, found) == GLOB_NOSPACE)
		return fail_memory();
	end = stpcpy(end, ".");
	for (int digit = 0; digit < 16; digit++)
		end = stpcpy(end, "[0-9]");
	return glob(pattern, GLOB_APPEND, NULL, found) == GLOB_NOSPACE ? fail_memory() : 0;
}

static bool examine(const char *path, struct known *known)
{
	struct stat st;

	if (stat(path, &st) || !(S_ISDIR(st.st_mode) || (S_ISREG(st.st_mode) && st.st_size)))
		return false;
	*known = (struct known){ st.st_ino, st.st_mtim };
	return true;
}

static int prepare_outputs(struct outputs *outputs)
{
	glob_t found = { 0 };
	struct known known;
	int err;

	if (!strcmp(outputs->path, "-"))
		return scratch_file(&outputs->pipe);
	err = list_outputs(outputs->path, &found);
	for (size_t i = 0; !err && i < found.gl_pathc; i++)
		if (examine(found.gl_pathv[i], &known))
			err = vector_push(&outputs->before, known);
	globfree(&found);
	return err;
}

static bool is_new(const struct outputs *outputs, const char *path)
{
	struct known now;

	if (!examine(path, &now))
		return false;
	vector_for_each(known, &outputs->before)
		if (!memcmp(known, &now, sizeof(now)))
			return false;
	return true;
}

/*
 * An only recording gets all of the journal, though its own records be few and
 * far between.  One of several, or the tail of one, gets what falls in its time.
 */
static int merge_one(struct recording *recording, const char *journal, bool only,
		     const char *output)
{
	struct merge merge = { .recording = recording };
	struct merge_source source;
	int err = merge_source_open(&source, journal, NULL);

	if (only && !recording->layout.overwrite && !decodes_after_pokes(recording)) {
		merge.since = source.timeline.first;
		merge.until = source.timeline.last;
	}
	if (!err)
		err = merge_into(&merge, &source, output);
	merge_source_close(&source);
	merge_free(&merge);
	return err;
}

static int leave_unmerged(int why, const char *path, FILE *pipe, const char *journal)
{
	int err = 0;

	report_failure(why);
	if (pipe)
		err = copy_range(fileno(pipe), 0, lseek(fileno(pipe), 0, SEEK_END), STDOUT_FILENO);
	if (err)
		note("cannot write the output: %s", error_text(err));
	else
		note("%s is as perf left it, and the changes are in %s", pipe ? "the output" : path,
		     journal);
	return EXIT_ERROR;
}

/* These two return 0 or EXIT_ERROR. */
static int merge_files(const struct outputs *outputs, const char *journal)
{
	glob_t found = { 0 };
	int err = list_outputs(outputs->path, &found);
	int status = err ? report_failure(err) : 0;

	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		struct recording *recording;

		if (!is_new(outputs, path))
			continue;
		err = recording_open(&recording, path) ?:
			      merge_one(recording, journal, !strcmp(path, outputs->path), NULL);
		if (err)
			status = leave_unmerged(err, path, NULL, journal);
	}
	globfree(&found);
	return status;
}

static int merge_pipe(FILE *pipe, const char *journal)
{
	struct recording *recording;
	FILE *file;
	int fd, err;

	if (lseek(fileno(pipe), 0, SEEK_END) <= 0)
		return 0;
	fd = dup(fileno(pipe));
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (file)
		err = recording_adopt(&recording, file, "perf's output") ?:
			      merge_one(recording, journal, true, "-");
	else
		err = fail_errno("cannot read perf's output");
	return err ? leave_unmerged(err, "-", pipe, journal) : 0;
}

/* @argv starts at "record".  Without -o, perf writes to its standard output if that is a pipe. */
static char **make_command(int argc, char **argv, struct outputs *outputs)
{
	char **command = calloc(argc + 3, sizeof(*command)), **next = command;
	struct stat st;

	if (!command)
		return NULL;
	*next++ = "perf";
	*next++ = "record";
	outputs->path = find_output(argc, argv);
	if (!outputs->path && !fstat(STDOUT_FILENO, &st) && S_ISFIFO(st.st_mode)) {
		outputs->path = "-";
		*next++ = "--output=-";
	}
	if (!outputs->path)
		outputs->path = "perf.data";
	memcpy(next, argv + 1, (argc - 1) * sizeof(*argv));
	return command;
}

/* Unless the journal has been named, another run in this directory may have the usual name. */
static int record(struct recorder_options *options, char **command, int out, struct tally *tally,
		  int *status)
{
	static char own_name[64];
	bool named = options->path;
	int err;

	if (!named)
		options->path = JOURNAL_DEFAULT_FILE;
	err = session_run(options, command, out, tally, status);
	if (error_code(err) != EEXIST || named || *status >= 0)
		return err;
	snprintf(own_name, sizeof(own_name), "textpoke-%d.journal", getpid());
	options->path = own_name;
	return session_run(options, command, out, tally, status);
}

static int record_and_merge(struct recorder_options *options, char **command,
			    const struct outputs *outputs)
{
	struct tally tally;
	int status, merged;
	int err = record(options, command, outputs->pipe ? fileno(outputs->pipe) : -1, &tally,
			 &status);

	if (err && status < 0)
		return report_failure(err);
	if (err) {
		merged = leave_unmerged(err, outputs->path, outputs->pipe, options->path);
		return status ?: merged;
	}
	if (outputs->pipe)
		merged = merge_pipe(outputs->pipe, options->path);
	else
		merged = merge_files(outputs, options->path);
	session_report(&tally, options->path);
	return status ?: merged;
}

static int run_perf(int argc, char **argv)
{
	static const struct option options[] = {
		{ "journal", required_argument, NULL, 'j' },
		SESSION_OPTIONS,
		OPTIONS_END,
	};
	struct recorder_options recording = { 0 };
	struct outputs outputs = { 0 };
	char **command;
	int option, status, err;

	while ((option = next_option(argc, argv, "+j:", options)) != -1)
		if (!session_option(&recording, option))
			recording.path = optarg;
	if (optind == argc || strcmp(argv[optind], "record") != 0)
		return usage_error("expected 'record' and perf's arguments; the rest of perf "
				   "needs no textpoke");

	command = make_command(argc - optind, argv + optind, &outputs);
	err = command ? prepare_outputs(&outputs) : fail_memory();
	if (err)
		status = report_failure(err);
	else
		status = record_and_merge(&recording, command, &outputs);
	if (outputs.pipe)
		fclose(outputs.pipe);
	free(outputs.before.items);
	free(command);
	return status;
}

const struct command perf_command = {
	.name = "perf",
	.summary = "run perf record, and merge the changes into its output",
	.help = "usage: textpoke perf [OPTION...] record [PERF-ARGUMENT...]\n"
		"\n"
		"Runs 'perf record' with these arguments, and leaves its output with the changes\n"
		"to the kernel's code merged in.  Signals reach perf, and the exit status is\n"
		"perf's.  If the merge fails, perf's own output and the journal both remain.\n"
		"\n"
		"  -j, --journal JOURNAL where to keep the changes (default: " JOURNAL_DEFAULT_FILE
		")\n" SESSION_HELP "\n"
		"Examples:\n"
		"  textpoke perf record -a -e cpu-clock -- sysctl kernel.sched_schedstats=1\n"
		"  textpoke perf record -a --kcore -e intel_pt//k -- modprobe xfs\n"
		"  perf script --show-text-poke-events\n",
	.run = run_perf,
};

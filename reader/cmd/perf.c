// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/merging.h"
#include "cmd/session.h"
#include "export/cache.h"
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
	const char *cache; /* perf's, or NULL if it is to be left alone */
	bool is_none;	   /* perf is only asked for help, or to try its options */
};

/*
 * perf's options end where its command begins, so -o can be found only by knowing
 * which take a value.  The flags here would pass for abbreviations of those.
 */
static void read_arguments(struct outputs *outputs, int argc, char **argv)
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
	static const struct option others[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ "help-all", no_argument, NULL, 'h' },
		{ "list-opts", no_argument, NULL, 'h' },
		{ "list-cmds", no_argument, NULL, 'h' },
		{ "dry-run", no_argument, NULL, 'h' },
		{ "no-buildid", no_argument, NULL, 'B' },
		{ "no-buildid-cache", no_argument, NULL, 'N' },
		{ "off-cpu", no_argument, NULL, 0 },
		{ "switch-output", optional_argument, NULL, 0 },
	};
	struct option options[ARRAY_SIZE(others) + ARRAY_SIZE(with_value) + 1] = {};
	struct option *next = mempcpy(options, others, sizeof(others));
	int option;

	for (size_t i = 0; i < ARRAY_SIZE(with_value); i++)
		next[i] = (struct option){ with_value[i], required_argument, NULL, 0 };
	optind = 0;
	while ((option = getopt_long(argc, argv, "+:BC:D:F:G:I::NS::c:e:hj:k:m:o:p:r:t:u:z::",
				     options, NULL)) != -1) {
		if (option == 'o')
			outputs->path = optarg;
		if (option == 'B' || option == 'N')
			outputs->cache = NULL;
		outputs->is_none |= option == 'h';
	}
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
	glob_t found = {};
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
static int merge_one(const struct outputs *outputs, struct recording *recording,
		     const char *journal, bool only)
{
	struct merge merge = { .recording = recording, .cache = outputs->cache };
	struct merge_source source;
	int err = merge_source_open(&source, &merge, journal, NULL);

	if (only && !recording->layout.overwrite && !decodes_after_pokes(recording)) {
		merge.since = source.timeline.first;
		merge.until = source.timeline.last;
	}
	if (!err)
		err = merge_into(&merge, &source, outputs->pipe ? "-" : NULL);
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
	glob_t found = {};
	int err = list_outputs(outputs->path, &found);
	int status = err ? report_failure(err) : 0;

	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i];
		struct recording *recording;

		if (!is_new(outputs, path))
			continue;
		err = recording_open(&recording, path) ?:
			      merge_one(outputs, recording, journal, !strcmp(path, outputs->path));
		if (err)
			status = leave_unmerged(err, path, NULL, journal);
	}
	globfree(&found);
	return status;
}

static int merge_pipe(const struct outputs *outputs, const char *journal)
{
	FILE *pipe = outputs->pipe, *file;
	struct recording *recording;
	int fd, err;

	if (lseek(fileno(pipe), 0, SEEK_END) <= 0)
		return 0;
	fd = dup(fileno(pipe));
	file = fd < 0 ? NULL : fdopen(fd, "r");
	if (file)
		err = recording_adopt(&recording, file, "perf's output") ?:
			      merge_one(outputs, recording, journal, true);
	else
		err = fail_errno("cannot read perf's output");
	return err ? leave_unmerged(err, "-", pipe, journal) : 0;
}

/*
 * @argv is perf's, and has "record" at @record.  Without -o, perf writes to its
 * standard output if that is a pipe.
 */
static char **make_command(int argc, char **argv, int record, struct outputs *outputs)
{
	char **command = calloc(argc + 2, sizeof(*command)), **next;
	struct stat st;

	if (!command)
		return NULL;
	next = mempcpy(command, argv, (record + 1) * sizeof(*argv));
	if (!outputs->path && !fstat(STDOUT_FILENO, &st) && S_ISFIFO(st.st_mode)) {
		outputs->path = "-";
		*next++ = "--output=-";
	}
	if (!outputs->path)
		outputs->path = "perf.data";
	memcpy(next, argv + record + 1, (argc - record - 1) * sizeof(*argv));
	return command;
}

/* An earlier journal makes way only once perf has recorded, so until then ours has another name. */
struct journal_name {
	const char *wanted;
	bool is_chosen; /* by the user */
	bool is_taken;	/* by a finished journal, which is this one: */
	struct known earlier;
	char own[PATH_MAX];
};

static int record(struct recorder_options *options, struct journal_name *name, char **command,
		  int out, struct tally *tally, int *status)
{
	int err;

	if (name->is_chosen)
		snprintf(name->own, sizeof(name->own), "%s.%d", name->wanted, getpid());
	else
		snprintf(name->own, sizeof(name->own), "textpoke-%d.journal", getpid());
	*status = -1;
	err = require_file(name->wanted, "the journal");
	if (err)
		return err;
	name->is_taken =
		examine(name->wanted, &name->earlier) && journal_is_growing_at(name->wanted) <= 0;
	options->path = name->is_taken ? name->own : name->wanted;
	err = session_run(options, command, out, tally, status);
	if (error_code(err) != EEXIST || name->is_chosen || *status >= 0)
		return err;
	/* Another run in this directory has the usual name. */
	options->path = name->own;
	return session_run(options, command, out, tally, status);
}

/* Returns the name that the journal has now.  Another run may have been quicker. */
static const char *take_name(const struct journal_name *name, const char *path)
{
	struct known now;
	int err;

	if (!name->is_taken ||
	    (examine(name->wanted, &now) && memcmp(&now, &name->earlier, sizeof(now)) != 0))
		return path;
	err = keep_old(name->wanted);
	if (!err && rename(path, name->wanted))
		err = fail_errno("cannot rename %s to %s", path, name->wanted);
	if (!err)
		return name->wanted;
	report_failure(err);
	return path;
}

/* What went to a device or a FIFO cannot be seen, nor merged. */
static bool has_recorded(const struct outputs *outputs, int status)
{
	glob_t found = {};
	bool any = !status;

	if (outputs->pipe)
		return any || lseek(fileno(outputs->pipe), 0, SEEK_END) > PIPE_HEADER_SIZE;
	any |= list_outputs(outputs->path, &found) != 0;
	for (size_t i = 0; i < found.gl_pathc; i++)
		any |= is_new(outputs, found.gl_pathv[i]);
	globfree(&found);
	return any;
}

static int record_and_merge(struct recorder_options *options, struct journal_name *name,
			    char **command, const struct outputs *outputs)
{
	struct tally tally;
	const char *journal;
	int status, merged;
	int err = record(options, name, command, outputs->pipe ? fileno(outputs->pipe) : -1, &tally,
			 &status);

	if (err && status < 0)
		return report_failure(err);
	if (!has_recorded(outputs, status)) {
		unlink(options->path);
		return status;
	}
	journal = take_name(name, options->path);
	if (err) {
		merged = leave_unmerged(err, outputs->path, outputs->pipe, journal);
		return status ?: merged;
	}
	merged = outputs->pipe ? merge_pipe(outputs, journal) : merge_files(outputs, journal);
	session_report(&tally, journal);
	return status ?: merged;
}

/* A script that stands in for perf may be called perf too, and must not be run again. */
static bool runs_textpoke(const char *path)
{
	char start[4096];
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size;

	if (fd < 0)
		return false;
	size = read(fd, start, sizeof(start));
	close(fd);
	return size > 2 && !memcmp(start, "#!", 2) && memmem(start, size, "textpoke", 8);
}

static int find_perf(char path[PATH_MAX])
{
	const char *dirs = getenv("PATH") ?: "/usr/local/bin:/usr/bin:/bin";
	struct stat st;

	for (const char *end;; dirs = end + 1) {
		end = strchrnul(dirs, ':');
		snprintf(path, PATH_MAX, "%.*s%s/perf", (int)(end - dirs), dirs,
			 end == dirs ? "." : "");
		if (!access(path, X_OK) && !stat(path, &st) && S_ISREG(st.st_mode) &&
		    !runs_textpoke(path))
			return 0;
		if (!*end)
			return fail(ENOENT, "cannot run 'perf': it is not in PATH; install it");
	}
}

/* Takes textpoke's own options, and leaves optind at the first word that is perf's. */
static void read_options(int argc, char **argv, struct recorder_options *recording)
{
	static const struct option options[] = {
		{ "journal", required_argument, NULL, 'j' },
		SESSION_OPTIONS,
		OPTIONS_END,
	};

	for (;;) {
		int start = optind;
		int option = getopt_long(argc, argv, "+:hj:", options, NULL);

		if (option == -1)
			return;
		if (option == '?' || (option == 'h' && optind < argc)) {
			optind = start;
			return;
		}
		if (option == 'h') {
			fputs(current_command->help, stdout);
			exit(EXIT_SUCCESS);
		}
		if (option == ':')
			exit(usage_error("option '%s' needs a value", argv[optind - 1]));
		if (!session_option(recording, option))
			recording->path = optarg;
	}
}

/* Where perf's command is, past the options that come before it; or 0 if it is not "record". */
static int find_record(struct outputs *outputs, int argc, char **argv)
{
	static const char *const with_value[] = { "--buildid-dir", "--debug", "--debug-file",
						  "--debugfs-dir" };
	static const char *const flags[] = { "-p", "--paginate", "--no-pager" };

	for (int i = 1; i < argc; i++) {
		bool is_known = *argv[i] == '-' && strchr(argv[i], '=');

		if (!strcmp(argv[i], "record"))
			return i;
		if (!strcmp(argv[i], "--buildid-dir"))
			outputs->cache = argv[i + 1];
		for (size_t j = 0; j < ARRAY_SIZE(flags); j++)
			is_known |= !strcmp(argv[i], flags[j]);
		for (size_t j = 0; !is_known && j < ARRAY_SIZE(with_value); j++) {
			is_known = !strcmp(argv[i], with_value[j]);
			i += is_known;
		}
		if (!is_known)
			break;
	}
	return 0;
}

static int run_perf(int argc, char **argv)
{
	char perf[PATH_MAX], cache[PATH_MAX], target[PATH_MAX], **command = NULL;
	struct recorder_options recording = {};
	struct outputs outputs = {};
	struct journal_name name;
	int record, status, err;

	read_options(argc, argv, &recording);
	err = find_perf(perf);
	if (err)
		return report_failure(err);
	argc -= optind - 1;
	argv += optind - 1;
	argv[0] = perf;
	outputs.cache = cache_find(cache) ? cache : NULL;
	record = find_record(&outputs, argc, argv);
	if (record)
		read_arguments(&outputs, argc - record, argv + record);
	if (!record || outputs.is_none) {
		execv(perf, argv);
		return report_failure(fail_errno("cannot run '%s'", perf));
	}

	name = (struct journal_name){ .wanted = recording.path ?: JOURNAL_DEFAULT_FILE,
				      .is_chosen = recording.path };
	command = make_command(argc, argv, record, &outputs);
	err = command ? follow_link(&name.wanted, target) : fail_memory();
	if (!err)
		err = prepare_outputs(&outputs);
	if (err)
		status = report_failure(err);
	else
		status = record_and_merge(&recording, &name, command, &outputs);
	if (outputs.pipe)
		fclose(outputs.pipe);
	free(outputs.before.items);
	free(command);
	return status;
}

const struct command perf_command = {
	.name = "perf",
	.summary = "run perf, and merge the changes into what it records",
	.help = "usage: textpoke perf [OPTION...] PERF-ARGUMENT...\n"
		"\n"
		"Runs perf with these arguments, and so can stand in for it.  The output of\n"
		"'perf record' is left with the changes to the kernel's code merged in.  Signals\n"
		"reach perf, and the exit status is perf's.  If the merge fails, perf's own output\n"
		"and the journal both remain.  Every other command of perf's runs as it is.\n"
		"\n"
		"  -j, --journal JOURNAL where to keep the changes (default: " JOURNAL_DEFAULT_FILE
		")\n" SESSION_HELP "\n"
		"Examples:\n"
		"  textpoke perf record -a -e cpu-clock -- sysctl kernel.sched_schedstats=1\n"
		"  textpoke perf record -a --kcore -e intel_pt//k -- modprobe xfs\n"
		"  textpoke perf script --show-text-poke-events\n",
	.run = run_perf,
};

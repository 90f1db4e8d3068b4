// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "cmd/merging.h"
#include "export/perfdata/files.h"
#include "model/text.h"

int merge_source_open(struct merge_source *source, const struct merge *merge, const char *path,
		      const char *boot)
{
	*source = (struct merge_source){ .path = path };
	return replay_open(&source->replay, path, boot, merge_state(merge)) ?:
		       timeline_read(&source->timeline, path, boot);
}

void merge_source_close(struct merge_source *source)
{
	const char *warning =
		source->replay ? journal_warning(replay_journal(source->replay)) : NULL;

	if (warning)
		note("%s", warning);
	replay_close(source->replay);
	timeline_free(&source->timeline);
	*source = (struct merge_source){};
}

static void put_quoted(const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:_";

	if (!word[strspn(word, plain)]) {
		fputs(word, stderr);
		return;
	}
	fputc('\'', stderr);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", stderr);
		else
			fputc(*word, stderr);
	}
	fputc('\'', stderr);
}

/* --at works on the output too, which is all that is left of an input from a pipe. */
static void report_steady(const struct merge *merge, const char *output)
{
	const char *input = merge->recording->name;
	const struct changes *changes = &merge->changes;
	const struct stretch *longest = &merge->longest_stretch;

	note("code changed during the recording, and perf decodes %s by one state of the code",
	     merge->recording->is_timeless ? "Intel PT that has no timestamps" : "CoreSight");
	note("so only the code that did not change was added, and the rest is as perf had it");
	note("for all the code of one instant, use --at; nothing changed from %s to %s:",
	     as_seconds(longest->first), as_seconds(longest->last));
	fputs("  textpoke merge ", stderr);
	put_quoted(merge->journal);
	fprintf(stderr, " --boot %s --at %s -i ", changes->identity.boot_id,
		as_seconds(merge->longest));
	put_quoted(access(input, F_OK) ? output : input);
	fputs(" -o instant.data\n", stderr);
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

	if (access(path, F_OK))
		return 0;
	snprintf(old, sizeof(old), "%s.old", path);
	if (is_same_file(recording->name, old))
		return fail(EEXIST, "keeping %s as %s would replace the input; name another output",
			    path, old);
	remove_tree(old);
	return keep_old(path);
}

/* A signal waits until the draft is in place, or gone. */
static int write_to_path(const struct additions *additions, const char *path, bool in_place)
{
	char draft[PATH_MAX], target[PATH_MAX];
	sigset_t all, before;
	int err = follow_link(&path, target);

	if (err)
		return err;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	err = output_draft(additions, path, !in_place, draft);
	if (err)
		goto unblock;
	if (!in_place)
		err = make_way(additions->recording, path);
	if (!err && rename(draft, path))
		err = fail_errno("cannot create %s", path);
	if (err)
		remove_tree(draft);
unblock:
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}

static bool is_stream(const char *output)
{
	struct stat st;

	return output && (!strcmp(output, "-") ||
			  (!stat(output, &st) && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode)));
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
	if (is_stream(output))
		return write_to_device(additions, output);
	snprintf(path, sizeof(path), "%s/data", output);
	if (!stat(output, &st) && S_ISDIR(st.st_mode) && access(path, F_OK))
		return fail(EISDIR, "%s is a directory, and no recording; name a new one", output);
	snprintf(path, sizeof(path), "%s", output);
	for (size_t len = strlen(path); len > 1 && path[len - 1] == '/';)
		path[--len] = '\0';
	return write_to_path(additions, path, false);
}

static void report(const struct merge *merge, const char *output)
{
	const struct additions *additions = &merge->additions;
	const char *name = merge->recording->name;

	if (recording_is_renamed(merge->recording, &merge->changes.identity))
		note("the host is %s in %s and %s in the journal; the kernel and its addresses agree",
		     merge->recording->origin.hostname, name,
		     safe_name(merge->changes.identity.hostname, (char[SAFE_MAX]){}));
	if (merge->recording->is_merged && !merge->at) {
		note("%s has been merged before; nothing was added", name);
		return;
	}
	if (output)
		name = strcmp(output, "-") ? output : "the output";
	note("added %" PRIu64 " poke and %" PRIu64 " symbol records to %s", additions->pokes,
	     additions->symbols, name);
	if (additions->losses)
		note("the journal has %" PRIu64 " gap%s in this time; perf shows each as a loss",
		     additions->losses, additions->losses == 1 ? "" : "s");
	if (merge->changes.is_thinned)
		note("the history has left out classic BPF filters in this time, so none was added");
	if (merge->objects)
		note("perf's cache, %s, has the code for it in %zu file%s", merge->cache,
		     merge->objects, merge->objects == 1 ? "" : "s");
	if (merge->cache_error)
		note("%s; so perf can name out-of-line code, but not annotate it",
		     error_text(merge->cache_error));
	if (merge->changes.frozen == FROZEN_STEADY)
		report_steady(merge, name);
}

int merge_into(struct merge *merge, struct merge_source *source, const char *output)
{
	int err;

	/* A file that may grow no more is a full disk, and no reason to die. */
	signal(SIGXFSZ, SIG_IGN);
	merge->journal = source->path;
	/* What reads a pipe may be on another machine. */
	if (is_stream(output))
		merge->cache = NULL;
	err = merge_plan(merge, source->replay, &source->timeline);
	if (err)
		return err;
	err = write_output(&merge->additions, output);
	if (err)
		return err;
	report(merge, output);
	return 0;
}

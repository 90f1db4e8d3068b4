// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "cmd/diagnose.h"
#include "journal/journal.h"
#include "journal/timeline.h"
#include "print/date.h"
#include "print/text.h"

struct status {
	int device; /* or the error from opening it */
	struct textpoke_info info;
	struct diagnoses found;

	const char *dir;
	bool has_history;
	char no_history[256]; /* why not */
	bool recording;
	struct timeline timeline;
};

static int read_history(struct status *status)
{
	int growing = journal_is_growing_at(status->dir);

	if (growing < 0)
		return growing;
	status->recording = growing;
	return timeline_read(&status->timeline, status->dir, NULL);
}

static void gather(struct status *status, bool may_load)
{
	int err;

	status->device = may_load || module_is_loaded() ? device_open() : DEVICE_NOT_TRIED;
	err = status->device < 0 ? 0 : device_info(status->device, &status->info);
	if (err) {
		close(status->device);
		status->device = err;
	}
	diagnose(&status->found, status->device, &status->info);

	err = read_history(status);
	status->has_history = !err;
	if (error_code(err) == ENOENT)
		snprintf(status->no_history, sizeof(status->no_history),
			 "none in %s; 'systemctl enable --now textpoke' keeps one", status->dir);
	else if (err)
		snprintf(status->no_history, sizeof(status->no_history), "%s", error_text(err));
}

static u64 lost_in_gaps(const struct timeline *timeline)
{
	u64 lost = 0;

	vector_for_each(gap, &timeline->gaps)
		lost += gap->count;
	return lost;
}

/* For people */

static void put_label(struct text *text, const char *label, enum colour colour)
{
	put_colour(text, colour);
	put_format(text, "%-10s", label);
	put_colour(text, PLAIN);
}

static void put_hooks(struct text *text, const struct status *status, bool verbose)
{
	static const char *const ways[] = {
		[TEXTPOKE_HOOK_ABSENT] = "not in this kernel",
		[TEXTPOKE_HOOK_FTRACE] = "by ftrace",
		[TEXTPOKE_HOOK_KPROBE] = "by kprobe",
	};
	unsigned int counts[ARRAY_SIZE(ways)] = { 0 };
	struct text list = { 0 };

	for (u32 index = 0;; index++) {
		struct textpoke_hook hook = { .index = index };

		if (ioctl(status->device, TEXTPOKE_IOC_HOOK, &hook) ||
		    hook.attachment >= ARRAY_SIZE(ways))
			break;
		counts[hook.attachment]++;
		put_format(&list, "%10s%-36.*s %s\n", "", (int)sizeof(hook.symbol), hook.symbol,
			   ways[hook.attachment]);
	}
	put_label(text, "hooks", BOLD);
	put_format(text, "%u by ftrace, %u by kprobe; %s\n", counts[TEXTPOKE_HOOK_FTRACE],
		   counts[TEXTPOKE_HOOK_KPROBE],
		   status->info.flags & TEXTPOKE_INFO_ATTACHED ? "attached" :
								 "detached until somebody records");
	if (verbose)
		put_bytes(text, list.items, list.count);
	free(list.items);
}

static void put_module(struct text *text, const struct status *status, bool verbose)
{
	const struct textpoke_info *info = &status->info;

	put_label(text, "module", BOLD);
	if (status->device < 0) {
		put(text, module_is_loaded() ? "loaded, but out of reach\n" : "not loaded\n");
		return;
	}
	put_format(text, "loaded, version %.*s\n", (int)sizeof(info->version), info->version);
	put_hooks(text, status, verbose);
	put_label(text, "readers", BOLD);
	put_format(text, "%u of %u%s\n", info->readers, TEXTPOKE_MAX_READERS,
		   info->flags & TEXTPOKE_INFO_TRACE_EVENT ? ", and the trace event" : "");
	put_label(text, "seen", BOLD);
	put_count(text, info->changes, "change");
	put(text, " in ");
	put_count(text, info->records, "record");
	put(text, "\n");
	put_label(text, "lost", BOLD);
	for (u32 reason = 0; reason < TEXTPOKE_REASONS; reason++)
		put_format(text, "%s%" PRIu64 " %s", reason ? ", " : "", (u64)info->lost[reason],
			   reason_name(reason));
	put(text, "\n");
}

static void put_moment(struct text *text, const struct timeline *timeline, u64 time)
{
	put_date(text, (s64)timeline_to_realtime(timeline, time));
}

static void put_history(struct text *text, const struct status *status)
{
	const struct timeline *timeline = &status->timeline;

	put_label(text, "history", BOLD);
	if (!status->has_history) {
		put_format(text, "%s\n", status->no_history);
		return;
	}
	put_format(text, "%s, %s\n", status->dir,
		   status->recording ? "recording" : "but the daemon is not running");
	put_label(text, "covers", BOLD);
	put_moment(text, timeline, timeline->first);
	put(text, " to ");
	if (status->recording)
		put(text, "now");
	else
		put_moment(text, timeline, timeline->last);
	put(text, ", with ");
	put_count(text, timeline->gaps.count, "gap");
	put(text, " and ");
	put_count(text, lost_in_gaps(timeline), "change");
	put(text, " lost\n");

	put_label(text, "verified", timeline->verified.unexplained ? RED : BOLD);
	if (!timeline->verified.time) {
		put(text, "not yet\n");
		return;
	}
	put_moment(text, timeline, timeline->verified.time);
	put(text, ": ");
	put_count(text, timeline->verified.unexplained, "unexplained change");
	put(text, timeline->verified.unexplained ? "; see 'textpoke verify'\n" : "\n");
}

static void put_diagnosis(struct text *text, const struct diagnosis *diagnosis)
{
	const char *step = diagnosis->mend;

	put(text, "\n");
	put_label(text, diagnosis->fatal ? "problem" : "warning", diagnosis->fatal ? RED : YELLOW);
	put_format(text, "%s\n", diagnosis->cause);
	for (const char *label = "mend"; *step; label = "") {
		int len = (int)strcspn(step, "\n");

		put_label(text, label, GREEN);
		put_format(text, "%.*s\n", len, step);
		step += len + !!step[len];
	}
}

static void put_report(struct text *text, const struct status *status, bool verbose)
{
	text->colour = wants_colour(stdout);
	put_module(text, status, verbose);
	put_history(text, status);
	for (size_t i = 0; i < status->found.count; i++)
		put_diagnosis(text, &status->found.items[i]);
}

/* For Prometheus.  Anybody may read these, so they hold no address and no symbol. */

static void put_family(struct text *text, const char *name, const char *help)
{
	put_format(text, "# HELP textpoke_%s %s\n# TYPE textpoke_%s %s\n", name, help, name,
		   strstr(name, "_total") ? "counter" : "gauge");
}

static void put_metric(struct text *text, const char *name, u64 value, const char *help)
{
	put_family(text, name, help);
	put_format(text, "textpoke_%s %" PRIu64 "\n", name, value);
}

static void put_module_metrics(struct text *text, const struct textpoke_info *info)
{
	put_metric(text, "hooks_attached", !!(info->flags & TEXTPOKE_INFO_ATTACHED),
		   "Whether the hooks are attached.");
	put_metric(text, "readers", info->readers, "Readers of the device.");
	put_metric(text, "records_total", info->records, "Records since the module was loaded.");
	put_metric(text, "changes_total", info->changes, "Changes since the module was loaded.");
	put_family(text, "lost_total", "Changes lost since the module was loaded.");
	for (u32 reason = 0; reason < TEXTPOKE_REASONS; reason++)
		put_format(text, "textpoke_lost_total{reason=\"%s\"} %" PRIu64 "\n",
			   reason_name(reason), (u64)info->lost[reason]);
}

static void put_history_metrics(struct text *text, const struct timeline *timeline)
{
	put_metric(text, "history_start_timestamp_seconds",
		   timeline_to_realtime(timeline, timeline->first) / NSEC_PER_SEC,
		   "When the history of the latest boot begins.");
	put_metric(text, "history_gaps", timeline->gaps.count, "Gaps in that history.");
	put_metric(text, "history_lost_changes", lost_in_gaps(timeline),
		   "Changes known to be lost in those gaps.");
	if (!timeline->verified.time)
		return;
	put_metric(text, "verify_timestamp_seconds",
		   timeline_to_realtime(timeline, timeline->verified.time) / NSEC_PER_SEC,
		   "When the daemon last compared the history with the kernel.");
	put_metric(text, "verify_unexplained_changes", timeline->verified.unexplained,
		   "Unexplained changes that it found then.");
}

static void put_metrics(struct text *text, const struct status *status)
{
	put_family(text, "build_info", "The version of the reader.");
	put(text, "textpoke_build_info{version=\"" TEXTPOKE_VERSION "\"} 1\n");
	put_metric(text, "up", works_despite(&status->found), "Whether textpoke can record here.");
	put_family(text, "problem", "What 'textpoke status' finds wrong.");
	for (size_t i = 0; i < status->found.count; i++)
		put_format(text, "textpoke_problem{cause=\"%s\"} 1\n", status->found.items[i].name);
	put_metric(text, "module_loaded", module_is_loaded(), "Whether the module is loaded.");
	if (status->device >= 0)
		put_module_metrics(text, &status->info);
	put_metric(text, "daemon_recording", status->recording, "Whether the daemon is recording.");
	if (status->has_history)
		put_history_metrics(text, &status->timeline);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "dir", required_argument, NULL, 'd' },
		{ "prometheus", no_argument, NULL, 'P' },
		{ "verbose", no_argument, NULL, 'v' },
		OPTIONS_END,
	};
	struct status status = { .dir = JOURNAL_DEFAULT_DIR };
	bool metrics = false, verbose = false;
	struct text text = { 0 };
	int option, err;

	while ((option = next_option(argc, argv, "d:v", options)) != -1) {
		if (option == 'd')
			status.dir = optarg;
		metrics |= option == 'P';
		verbose |= option == 'v';
	}
	if (optind < argc)
		status.dir = argv[optind++];
	if (optind < argc)
		return usage_error("unexpected argument '%s'", argv[optind]);

	gather(&status, !metrics);
	if (metrics)
		put_metrics(&text, &status);
	else
		put_report(&text, &status, verbose);
	err = text_write(&text, stdout);
	free(text.items);
	timeline_free(&status.timeline);
	if (status.device >= 0)
		close(status.device);
	if (err)
		return report_failure(err);
	return metrics || works_despite(&status.found) ? EXIT_SUCCESS : EXIT_ERROR;
}

const struct command status_command = {
	.name = "status",
	.summary = "show whether textpoke works here and, if not, what mends it",
	.help = "usage: textpoke status [OPTION...] [DIR]\n"
		"\n"
		"Shows the module's hooks, counters and losses, and the daemon's history. Loads\n"
		"the module if it is installed. Where textpoke cannot work, names the cause and\n"
		"the mend, and exits with 2.\n"
		"\n"
		"Options:\n"
		"  -v, --verbose      list each hook\n"
		"  -d, --dir DIR      the daemon's directory, by default " JOURNAL_DEFAULT_DIR "\n"
		"      --prometheus   print metrics, load nothing, and exit with 0\n"
		"\n"
		"Examples:\n"
		"  textpoke status -v\n"
		"  textpoke status --prometheus >textpoke.new && mv textpoke.new textpoke.prom\n",
	.run = run,
};

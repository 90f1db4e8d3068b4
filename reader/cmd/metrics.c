// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/metrics.h"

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
		   "Whether the module's taps are attached.");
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

static void put_present_metrics(struct text *text, const struct health *health)
{
	if (!health->present.running)
		return;
	put_family(text, "history_lag_seconds", "How far that history is behind the kernel.");
	put(text, "textpoke_history_lag_seconds ");
	put_seconds(text, health->present.lag);
	put(text, "\n");
}

static void put_forecast_metrics(struct text *text, const struct forecast *forecast)
{
	put_metric(text, "history_bytes", forecast->size, "The size of the daemon's directory.");
	put_metric(text, "history_max_bytes", forecast->cap, "The cap on that size.");
	put_family(text, "history_retention_seconds",
		   "How far back the history will reach, at the present rate.");
	if (forecast->lasts == UINT64_MAX)
		put(text, "textpoke_history_retention_seconds +Inf\n");
	else
		put_format(text, "textpoke_history_retention_seconds %" PRIu64 "\n",
			   forecast->lasts / NSEC_PER_SEC);
}

void put_metrics(struct text *text, const struct health *health)
{
	put_family(text, "build_info", "The version of the reader.");
	put(text, "textpoke_build_info{version=\"" TEXTPOKE_VERSION "\"} 1\n");
	put_metric(text, "up", works_despite(&health->found),
		   "Whether textpoke can record here, and its service does if that is enabled.");
	put_family(text, "problem", "What 'textpoke status' finds wrong.");
	for (size_t i = 0; i < health->found.count; i++)
		put_format(text, "textpoke_problem{cause=\"%s\"} 1\n", health->found.items[i].name);
	put_metric(text, "module_loaded", module_is_loaded(), "Whether the module is loaded.");
	if (health->device >= 0)
		put_module_metrics(text, &health->info);
	put_metric(text, "daemon_recording", is_recording(health),
		   "Whether the daemon is recording.");
	if (!health->no_history) {
		put_history_metrics(text, &health->timeline);
		put_present_metrics(text, health);
	}
	if (!health->no_forecast)
		put_forecast_metrics(text, &health->forecast);
}

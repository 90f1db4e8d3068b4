// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/report.h"
#include "print/date.h"
#include "print/json.h"

static const char *const severities[] = {
	[SEVERITY_WARNING] = "warning",
	[SEVERITY_FINDING] = "finding",
	[SEVERITY_PROBLEM] = "problem",
};

static unsigned int count_taps(const struct health *health, enum textpoke_attachment attachment)
{
	unsigned int count = 0;

	vector_for_each(tap, &health->taps)
		count += tap->attachment == attachment;
	return count;
}

/* For people */

static void put_label(struct text *text, const char *label, enum colour colour)
{
	put_colour(text, colour);
	put_format(text, "%-10s", label);
	put_colour(text, PLAIN);
}

static void put_taps(struct text *text, const struct health *health, bool verbose)
{
	static const char *const ways[] = {
		[TEXTPOKE_HOOK_ABSENT] = "not in this kernel",
		[TEXTPOKE_HOOK_FTRACE] = "by ftrace",
		[TEXTPOKE_HOOK_KPROBE] = "by kprobe",
	};

	put_label(text, "taps", BOLD);
	put_format(text, "%u by ftrace, %u by kprobe; %s\n",
		   count_taps(health, TEXTPOKE_HOOK_FTRACE),
		   count_taps(health, TEXTPOKE_HOOK_KPROBE),
		   health->info.flags & TEXTPOKE_INFO_ATTACHED ? "attached" :
								 "detached until somebody records");
	vector_for_each(tap, &health->taps)
		if (verbose && tap->attachment < ARRAY_SIZE(ways))
			put_format(text, "%10s%-36.*s %s\n", "", (int)sizeof(tap->symbol),
				   tap->symbol, ways[tap->attachment]);
}

static void put_module(struct text *text, const struct health *health, bool verbose)
{
	const struct textpoke_info *info = &health->info;

	put_label(text, "module", BOLD);
	if (health->device < 0) {
		put(text, module_is_loaded() ? "loaded, but out of reach\n" : "not loaded\n");
		return;
	}
	put_format(text, "loaded, version %.*s\n", (int)sizeof(info->version), info->version);
	put_taps(text, health, verbose);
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

/* In the largest unit of which there are at least two. */
static void put_roughly(struct text *text, u64 duration)
{
	static const struct {
		u64 seconds;
		const char *name;
	} units[] = { { 365 * UINT64_C(86400), "year" },
		      { 86400, "day" },
		      { 3600, "hour" },
		      { 60, "minute" },
		      { 1, "second" } };
	u64 seconds = duration / NSEC_PER_SEC;
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(units) && seconds < 2 * units[i].seconds)
		i++;
	put_count(text, seconds / units[i].seconds, units[i].name);
}

static const char *daemon_state(const struct health *health)
{
	if (!health->present.recording)
		return "but the daemon is not running";
	return health->present.why ? "but the daemon is behind" : "recording";
}

static void put_coverage(struct text *text, const struct health *health)
{
	const struct timeline *timeline = &health->timeline;
	const struct present *present = &health->present;

	put_label(text, "covers", BOLD);
	put_moment(text, timeline, timeline->first);
	put(text, " to ");
	if (present->why)
		put_moment(text, timeline, present->known);
	else
		put(text, "now");
	put(text, ", with ");
	put_count(text, timeline->gaps.count, "gap");
	put(text, " and ");
	put_count(text, lost_in_gaps(timeline), "change");
	put(text, present->running ? " lost\n" : " lost, in another boot\n");
	if (!present->running)
		return;
	put_label(text, "lag", present->why ? RED : BOLD);
	if (present->why)
		put_roughly(text, present->lag);
	else
		put(text, "none");
	if (present->records_behind) {
		put(text, " and ");
		put_count(text, present->records_behind, "record");
	}
	put(text, "\n");
}

static void put_forecast(struct text *text, const struct forecast *forecast)
{
	put_label(text, "size", BOLD);
	put_size(text, forecast->size);
	put(text, " of ");
	put_size(text, forecast->cap);
	put(text, "; at the present rate, the history will last ");
	if (forecast->lasts == UINT64_MAX)
		put(text, "for ever");
	else
		put_roughly(text, forecast->lasts);
	put(text, "\n");
}

static void put_verified(struct text *text, const struct timeline *timeline)
{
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

static void put_history(struct text *text, const struct health *health)
{
	put_label(text, "history", BOLD);
	if (error_code(health->no_history) == ENOENT) {
		put_format(text, "none in %s; 'systemctl enable --now textpoke' keeps one\n",
			   health->dir);
		return;
	}
	if (health->no_history) {
		put_format(text, "%s\n", error_text(health->no_history));
		return;
	}
	put_format(text, "%s, %s\n", health->dir, daemon_state(health));
	put_coverage(text, health);
	if (!health->no_forecast)
		put_forecast(text, &health->forecast);
	put_verified(text, &health->timeline);
}

static void put_diagnosis(struct text *text, const struct diagnosis *diagnosis)
{
	const char *step = diagnosis->mend;

	put(text, "\n");
	put_label(text, severities[diagnosis->severity],
		  diagnosis->severity == SEVERITY_WARNING ? YELLOW : RED);
	put_format(text, "%s\n", diagnosis->cause);
	for (const char *label = "mend"; *step; label = "") {
		int len = (int)strcspn(step, "\n");

		put_label(text, label, GREEN);
		put_format(text, "%.*s\n", len, step);
		step += len + !!step[len];
	}
}

void put_report(struct text *text, const struct health *health, bool verbose)
{
	put_module(text, health, verbose);
	put_history(text, health);
	for (size_t i = 0; i < health->found.count; i++)
		put_diagnosis(text, &health->found.items[i]);
}

/* For programs */

static void json_flag(struct text *text, const char *key, bool value)
{
	json_key(text, key);
	put(text, value ? "true" : "false");
}

static void json_moment(struct text *text, const char *key, const struct timeline *timeline,
			u64 time)
{
	json_key(text, key);
	put(text, "\"");
	put_iso_date(text, (s64)timeline_to_realtime(timeline, time));
	put(text, "\"");
}

static void json_module(struct text *text, const struct textpoke_info *info)
{
	char version[sizeof(info->version) + 1] = "";

	json_string(text, "module_version", memcpy(version, info->version, sizeof(info->version)));
	json_flag(text, "attached", info->flags & TEXTPOKE_INFO_ATTACHED);
	json_number(text, "readers", info->readers);
	json_number(text, "records", info->records);
	json_number(text, "changes", info->changes);
	json_key(text, "lost");
	for (u32 reason = 0; reason < TEXTPOKE_REASONS; reason++)
		put_format(text, "%s\"%s\":%" PRIu64, reason ? "," : "{", reason_name(reason),
			   (u64)info->lost[reason]);
	put(text, "}");
}

static void json_history(struct text *text, const struct health *health)
{
	const struct timeline *timeline = &health->timeline;

	json_flag(text, "this_boot", health->present.running);
	json_moment(text, "since", timeline, timeline->first);
	json_moment(text, "until", timeline, health->present.known);
	if (health->present.running)
		json_seconds(text, "lag", health->present.lag);
	json_number(text, "gaps", timeline->gaps.count);
	json_number(text, "lost_in_gaps", lost_in_gaps(timeline));
	if (timeline->verified.time) {
		json_moment(text, "verified", timeline, timeline->verified.time);
		json_number(text, "unexplained", timeline->verified.unexplained);
	}
	if (health->no_forecast)
		return;
	json_number(text, "size", health->forecast.size);
	json_number(text, "max_size", health->forecast.cap);
	if (health->forecast.lasts == UINT64_MAX)
		json_string(text, "lasts", NULL);
	else
		json_seconds(text, "lasts", health->forecast.lasts);
}

static void json_diagnoses(struct text *text, const struct diagnoses *found)
{
	json_key(text, "diagnoses");
	put(text, "[");
	for (size_t i = 0; i < found->count; i++) {
		const struct diagnosis *diagnosis = &found->items[i];

		put(text, i ? "," : "");
		json_begin(text, severities[diagnosis->severity]);
		json_string(text, "cause", diagnosis->name);
		json_string(text, "message", diagnosis->cause);
		json_string(text, "mend", diagnosis->mend);
		put(text, "}");
	}
	put(text, "]");
}

void json_report(struct text *text, const struct health *health)
{
	json_begin(text, "status");
	json_string(text, "version", TEXTPOKE_VERSION);
	json_flag(text, "up", works_despite(&health->found));
	json_flag(text, "module_loaded", module_is_loaded());
	if (health->device >= 0)
		json_module(text, &health->info);
	json_string(text, "dir", health->dir);
	json_flag(text, "recording", is_recording(health));
	if (health->no_history)
		json_string(text, "no_history", error_text(health->no_history));
	else
		json_history(text, health);
	json_diagnoses(text, &health->found);
	json_end(text);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <glob.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "cmd/health.h"

/* A daemon that is busy with a verification or a resync takes a few seconds on a slow machine. */
#define PATIENCE_MS 10000

static void gather_module(struct health *health, bool may_load)
{
	struct textpoke_hook tap = {};
	int err;

	health->device = may_load || module_is_loaded() ? device_open() : DEVICE_NOT_TRIED;
	if (health->device < 0)
		return;
	err = device_info(health->device, &health->info);
	for (; !err && !ioctl(health->device, TEXTPOKE_IOC_HOOK, &tap); tap.index++)
		err = vector_push(&health->taps, tap);
	if (err) {
		close(health->device);
		health->device = err;
	}
}

static void gather_history(struct health *health)
{
	const struct present *present = &health->present;

	health->no_history = present_find(health->dir, NULL, PATIENCE_MS, &health->present) ?:
				     timeline_read(&health->timeline, health->dir, NULL);
	health->no_forecast =
		health->no_history ?:
				     forecast_read(health->dir, present->running ? present->now : 0,
						   &health->forecast);
}

static bool service_is_enabled(void)
{
	glob_t links;
	bool enabled;

	if (access("/run/systemd/system", F_OK))
		return false;
	enabled = !glob("/{etc,run}/systemd/system/*.wants/textpoke.service", GLOB_BRACE, NULL,
			&links);
	globfree(&links);
	return enabled;
}

/* Where we were pointed elsewhere, the service may still be at work in its own directory. */
static bool service_records_elsewhere(const struct health *health)
{
	return strcmp(health->dir, JOURNAL_DEFAULT_DIR) != 0 &&
	       journal_is_growing_at(JOURNAL_DEFAULT_DIR) > 0;
}

static void check_daemon(struct health *health)
{
	/* Any other problem is the likelier cause, and has its own mend. */
	if (is_recording(health) || !works_despite(&health->found))
		return;
	if (!health->no_history && health->present.recording)
		diagnosis_mend(
			diagnosis_add(
				&health->found, "not_recording",
				"the daemon is running, but its history has fallen behind the kernel"),
			"see 'journalctl -u textpoke' for why, and 'df %s' for a full disk\n"
			"if it is frozen: systemctl restart textpoke",
			health->dir);
	else if (service_is_enabled() && !service_records_elsewhere(health))
		diagnosis_mend(
			diagnosis_add(&health->found, "not_recording",
				      "the service is enabled, but is not recording in %s",
				      health->dir),
			"see 'systemctl status textpoke' for why, then: systemctl restart textpoke\n"
			"if you gave it another directory: textpoke status --dir DIR");
}

/* The findings of an earlier boot have gone with its code. */
static void check_findings(struct health *health)
{
	u64 count = health->timeline.verified.unexplained;
	struct diagnosis *diagnosis;

	if (health->no_history || !health->present.running || !count)
		return;
	diagnosis = diagnosis_add(&health->found, "unexplained",
				  "the kernel's code has %" PRIu64 " unexplained change%s", count,
				  count == 1 ? "" : "s");
	diagnosis->severity = SEVERITY_FINDING;
	diagnosis_mend(diagnosis, "see 'textpoke verify' for where and since when\n"
				  "if the bytes are as they should be: textpoke verify --accept");
}

void health_gather(struct health *health, const char *dir, bool may_load)
{
	*health = (struct health){ .dir = dir };
	gather_module(health, may_load);
	diagnose(&health->found, health->device, &health->info);
	gather_history(health);
	check_daemon(health);
	check_findings(health);
}

void health_free(struct health *health)
{
	timeline_free(&health->timeline);
	free(health->taps.items);
	if (health->device >= 0)
		close(health->device);
}

u64 lost_in_gaps(const struct timeline *timeline)
{
	u64 lost = 0;

	vector_for_each(gap, &timeline->gaps)
		lost += gap->count;
	return lost;
}

int health_exit_status(const struct health *health)
{
	if (!works_despite(&health->found))
		return EXIT_ERROR;
	return has_diagnosis(&health->found, SEVERITY_FINDING) ? EXIT_FINDING : EXIT_SUCCESS;
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
#
# Only the metrics, which load no module.  tests/packages has the diagnoses.

load lib

@test "the metrics tell of a daemon's history and its gaps" {
	synth --gap --cap 64M daemon
	lost=$(textpoke log --json daemon | jq -s 'map(select(.type == "lost").count) | add')
	gives 0 status --prometheus --dir daemon
	grep -x 'textpoke_daemon_recording 0' out
	grep -x 'textpoke_history_gaps 1' out
	grep -x "textpoke_history_lost_changes $lost" out
	grep -x "textpoke_history_start_timestamp_seconds $(date -d '2026-01-01 00:01:40' +%s)" out
}

@test "without a history the metrics make none up" {
	gives 0 status --prometheus nowhere
	grep -x 'textpoke_daemon_recording 0' out
	[ "$(grep -c 'textpoke_history\|textpoke_verify' out)" = 0 ]
}

@test "status prints JSON or metrics, and not both" {
	gives 2 status --json --prometheus
	said "not both"
}

@test "status refuses a second directory" {
	gives 2 status one two
	said "unexpected argument 'two'"
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2154
#
# The part of the suite that is cheap to set up: bpftrace alone, and no packaging.

load lib

setup() {
	local image
	cd "$BATS_TEST_TMPDIR" || return
	image=$(disk "$GUEST" bpftrace bpftrace)
	boot --disk "$(new_overlay "$image")"
	guest put "$BATS_TEST_DIRNAME/workloads.sh" /opt/textpoke
	inside 'start_daemon /var/lib/textpoke; cp daemon.pid /run'
}

@test "bpftrace: under the daemon and textpoke perf record" {
	perf_records_bpftrace
}

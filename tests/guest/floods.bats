# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2016
#
# What a user without privileges can do to the daemon, with classic filters.
# bats file_tags=once,long

load lib

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# The daemon's history, less the filters, which would take jq too long.
fetch_history() {
	guest get history .
	textpoke log --json --mechanism jump_label,static_call,ftrace,kprobe,module,other \
		history >test.json
}

@test "500 threads that load filters beside a tracer cost no other change its cause" {
	boot
	TEXTPOKE_TIMEOUT=1200 inside 'start_daemon history; narrow_tracers
		spawn crowd nice -n 19 filters churn 500
		await_job crowd says crowd.err holding
		for round in 1 2 3 4; do
			as_task tracer tracer function; as_task tracer tracer nop
			as_task keys testkit key70 2
		done
		end_job crowd KILL || :
		textpoke verify history; end_job daemon'
	fetch_history
	nothing_lost
	expect "$(textpoke log --mechanism bpf --comm filters history | wc -l)" -ge 1000
	expect "$(events '.comm == "keys" and .cause == "testkit_key70"')" = $((8 * 70))
	expect "$(events '.comm == "tracer" and .cause == "function_trace_call"')" -ge $((8 * 500))
	none '.mechanism == "other" or (.cause == null and .mechanism != "jump_label")'
	none '.comm == "filters"'
	expect "$(textpoke log --comm tracer --mechanism ftrace history | wc -l)" = 8
}

# A start takes a snapshot and resyncs.  The guest's clock counts its instructions.
@test "300,000 live filters end nothing, and starting takes time in proportion to them" {
	boot --cpus 1 --memory 6G --emulate -- -icount shift=0,sleep=off
	TEXTPOKE_TIMEOUT=3600 inside 'held=0
		start_daemon history
		for total in 8000 16000 32000 64000 128000 256000 300000; do
			spawn holder$total filters hold $((total - held))
			await_job holder$total says holder$total.err holding
			held=$total
			end_job daemon
			start_daemon history
			read -r spent _ </proc/$(<daemon.pid)/schedstat
			echo $total $((spent / 1000000)) >>starts
		done
		as_task keys testkit key70 1
		textpoke verify history; textpoke blame testkit_seventy_sites history >blamed
		textpoke log --json --mechanism bpf history | grep -c region_add >added
		end_job daemon'
	guest get starts blamed added .
	sed 's/\(.*\) \(.*\)/# with \1 filters, a start takes \2 million instructions/' starts >&3
	expect "$(<added)" -ge 300000
	grep -q 'testkit_key70 on.*keys' blamed
	fetch_history
	none '.type == "lost" and .reason != "not_running"'
	expect "$(events '.comm == "keys" and .cause == "testkit_key70"')" = 70

	# What a doubling adds, for each filter, must not grow as it would if it were quadratic.
	awk '{ cost[$1] = $2 } END {
		exit (cost[256000] - cost[128000]) / 128000 > 2 * (cost[32000] - cost[8000]) / 24000 }' starts
}

# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034,SC2154
#
# Runs in the guest, after inside.sh: everything at once, for $seconds.

trace_for_a_moment() {
	echo "$1" >"$tracing/set_ftrace_filter"
	tracer "$2"
	tracer nop
}

trace() {
	trace_for_a_moment 'vfs_*' function
	trace_for_a_moment 'text_poke* set_memory* do_sync_core' function_graph
	((RANDOM % 8)) || trace_for_a_moment '' function
}

probe() {
	probe_body vfs_read
	echo 'r:test/back vfs_write' >>"$tracing/kprobe_events"
	echo 'p:test/ours text_poke' >>"$tracing/kprobe_events"
	echo 1 >"$tracing/events/test/enable"
	nap 0.3
	remove_probes
}

attach_programs() {
	local kind
	for kind in socket seccomp fentry fexit tail-call xdp; do bpf-load $kind storm; done
}

replug_cpu() {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	nap 0.2
	echo 1 >/sys/devices/system/cpu/cpu1/online
	nap 2
}

toggle_event() {
	# The event is there only while the module is.
	echo $((RANDOM % 2)) 2>/dev/null >"$tracing/events/textpoke/poke/enable" || :
	nap 0.5
}

# Killed at any stage, from opening the device on, and stopped on the way.
mistreat_reader() {
	textpoke record -o victim.journal --stack --buffer 64k &
	nap "$((RANDOM % 4)).$((RANDOM % 10))"
	kill -STOP $! 2>/dev/null || :
	nap "0.$((RANDOM % 10))"
	kill -KILL $! 2>/dev/null || :
	wait $! || :
}

# On the console, where it shows how far a storm that hangs has got.
progress() {
	echo "<4>storm: $*" >/dev/kmsg
}

# With a reader or two and no more, so that attaching and detaching get their share.
live_briefly() {
	load
	device hold true
	device hold device hold sleep 0.2
	await unload 2>/dev/null
}

# One life of the module, during which the history must stay true.
live_once() {
	load
	start_daemon history --verify-interval 20s
	keep_doing readers mistreat_reader
	if ((lives % 4 == 1)); then device hostile; else nap 5; fi
	textpoke verify history >verdict || { cat verdict >&2 && return 1; }
	stop_doing readers
	end_job daemon
	if grep -E 'unexplained|missed' daemon.err >&2; then return 1; fi
	# Enabling the event holds the module for a moment.
	await unload 2>/dev/null
}

storm() {
	local job jobs=(patch_a_little trace probe attach_programs replug_cpu toggle_event)
	local ways=(ftrace ftrace kprobe) lives=0
	for job in "${jobs[@]}"; do keep_doing "$job" "$job"; done
	for ((SECONDS = 0; SECONDS < seconds; lives++)); do
		attach=${ways[lives % 3]}
		progress "life $lives, attached by $attach"
		live_once
		for _ in 1 2 3; do live_briefly; done
	done
	for job in "${jobs[@]}"; do stop_doing "$job"; done
	: >"$tracing/set_ftrace_filter"
	echo "$lives long lives and $((3 * lives)) brief ones in $SECONDS s; $(tail -n 1 verdict)"
}

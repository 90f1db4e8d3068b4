# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# What the workloads can use in the guest, beside inside.sh.

export PATH=/opt/real/selftests:/opt/real/sched_ext:$PATH

# With no zone, opensnoop looks for /etc/localtime at each event, and so makes another for ever.
export TZ=UTC0

same_daemon() {
	local pid
	pid=$(</run/daemon.pid)
	says "/proc/$pid/cmdline" daemon 2>/dev/null && return
	echo "the daemon, process $pid, has ended" >&2
	[ ! -d /run/systemd/units ] || journalctl -n 20 -u textpoke >&2
	return 1
}

# Prints the path of a script for a tracer to run while it is attached.
activity() {
	echo 'cat /proc/version >/dev/null; sleep 0.1; echo snapshot attached >/proc/testkit' >/tmp/activity
	echo /tmp/activity
}

trace() {
	bpftrace -e "$1" -c "/bin/sh $(activity)"
}

# Has attached something, and waits.
is_tracing() {
	local pid place
	pid=$(<"$1.pid")
	place=$(cat "/proc/$pid/wchan" 2>/dev/null) || return
	[[ $place = @(*nanosleep*|*poll*|*pause*|*select*|*sigsuspend*|*sigtimedwait*|do_wait) ]] &&
		[[ $(ls -l "/proc/$pid/fd") = *@(bpf_link|perf_event|bpf-raw-tracepoint)* ]]
}

# A job of a script ignores SIGINT, unless it is told not to.
spawn_tool() {
	spawn "$1" env --default-signal=INT "${@:2}"
}

# try_tool COMMAND...: interrupts it once it is tracing, and says whether it got that far.
try_tool() {
	spawn_tool tool "$@"
	if await_job tool is_tracing tool 2>/dev/null; then
		end_job tool INT || :
		echo "ran ${1##*/}"
	else
		echo "declined ${1##*/}: $(cat tool.out tool.err | tail -n 1)"
	fi
}

# The device "near", 10.0.0.1, whose other end is 10.0.0.2 in the namespace "far".
add_link() {
	ip netns add far
	ip link add near type veth peer name eth0 netns far
	ip address add 10.0.0.1/24 dev near
	ip -n far address add 10.0.0.2/24 dev eth0
	ip link set near up
	ip -n far link set eth0 up
}

remove_link() {
	ip link delete near
	ip netns delete far
}

ping_from_far() {
	ip netns exec far busybox ping -q -c 1 -W "${1:-20}" 10.0.0.1 >/dev/null
}

patch_with() {
	insmod "/opt/real/livepatch/$1.ko" "${@:2}"
	await says "/sys/kernel/livepatch/${1//-/_}/transition" 0
}

unpatch() {
	echo 0 >"/sys/kernel/livepatch/$1/enabled"
	await test ! -e "/sys/kernel/livepatch/$1"
	remove_when_idle "$1"
}

remove_when_idle() {
	await says "/sys/module/$1/refcnt" 0
	rmmod "$1"
}

# Newest first, so each comes before those that it needs.
loaded_modules() {
	cut -d ' ' -f 1 /proc/modules
}

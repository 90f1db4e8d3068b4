#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2154
#
# The life of one machine, in order: the packages are installed, it runs, it
# gets a newer kernel, and they are purged.

load helpers

ADDRESS='ffff[0-9a-f]{12}'

setup_file() {
	build_packages
	"$top/scripts/guest-build" trixie faults tools
	new_disk trixie
	on_disk 'cp /mnt/deb/*.deb /srv; apt-get -qq update; apt-get -qq install /srv/*.deb'
	boot trixie
}

teardown_file() {
	"$top/scripts/guest" stop
}

# put_kit FILE...: from what guest-build made, to /run/kit.
put_kit() {
	"$top/scripts/guest" put "${@/#/$top/build/trixie/install/}" /run/kit
}

# The key ends up as it was.
flip_key() {
	guest 'for on in 1 0; do echo $on >/proc/sys/kernel/sched_schedstats; done'
}

daemon_records() {
	guest 'systemctl is-active textpoke'
	flip_key
	await 'textpoke log | grep -q "jump_label.*sched_schedstats off"'
	guest 'textpoke verify'
}

# diagnosed CAUSE SCRIPT REGEX...: SCRIPT runs "$status" in trouble that ends with it.
diagnosed() {
	run -2 guest "status='textpoke status'; $2"
	says "${@:3}"
	run guest "status='textpoke status --prometheus'; $2"
	says "^textpoke_problem\{cause=\"$1\"\} 1$" '^textpoke_up 0$'
}

# Prints a script that runs "$status" after SCRIPT, with mounts of its own.
with_mounts() {
	echo "unshare --mount sh -ec \"$1; \$status\""
}

# with_knob FILE VALUE: the same while the file holds that value.
with_knob() {
	echo "old=\$(<$1); trap 'echo \$old >$1' EXIT; echo $2 >$1; \$status"
}

unload() {
	guest 'systemctl disable --now textpoke; modprobe -r textpoke'
}

start_daemon() {
	guest 'systemctl enable textpoke; systemctl restart textpoke'
}

@test "after a boot the daemon records, and log and verify need no arguments" {
	daemon_records
	run -0 guest textpoke
	says "^module +loaded, version $version" '^taps +[1-9].*; attached' '^readers +1 of' \
		'^seen +[1-9][0-9]* changes' '^lost +0 overflow, 0 missed, 0 disarmed' \
		'^history +/var/lib/textpoke, recording' '^covers .* to now, with 0 gaps'
	never_says '^(problem|warning)'
}

@test "the daemon is ready before ordinary services start, and names their BPF programs" {
	guest 'ready=$(systemctl show -P ActiveEnterTimestampMonotonic textpoke)
		[ 0 -lt $ready ]
		[ $ready -le $(systemctl show -P ActiveEnterTimestampMonotonic sysinit.target) ]'
	guest 'systemd-run -p DevicePolicy=closed true'
	await 'textpoke log --mechanism bpf | grep -q sd_devices'
}

@test "systemd-analyze rates the unit 3.0 or better, and finds no fault in it" {
	run -0 guest 'systemd-analyze security --threshold=30 textpoke'
	echo "# ${lines[-1]}" >&3
	run -0 guest 'systemd-analyze verify --man=no textpoke.service'
	[ -z "$output" ]
}

@test "the daemon logs a stray write and a loss as structured entries" {
	put_kit testkit.ko
	guest 'mkdir -p /run/systemd/system/textpoke.service.d
		printf "%s\n" [Service] ExecStart= "ExecStart=textpoke daemon --verify-interval 3" \
			>/run/systemd/system/textpoke.service.d/often.conf
		systemctl daemon-reload'
	start_daemon
	await 'textpoke status --prometheus | grep -qx "textpoke_verify_unexplained_changes 0"'

	# Nothing in this guest calls it.
	stray='echo stray $(sed -n "s/ T machine_kexec$//p" /proc/kallsyms) >/proc/testkit'
	guest "insmod /run/kit/testkit.ko; echo snapshot now >/proc/testkit; $stray"
	await 'textpoke status --prometheus | grep -qx "textpoke_verify_unexplained_changes 1"'
	run -1 guest 'textpoke status'
	says '^verified .*: 1 unexplained change;' '^covers .* with 1 gap '
	guest "$stray; textpoke verify; textpoke status; rmmod testkit; rm /tmp/snapshots"
	guest 'rm -r /run/systemd/system/textpoke.service.d; systemctl daemon-reload'

	run -0 guest 'journalctl -o export TEXTPOKE_EVENT=unexplained'
	says '^MESSAGE_ID=[0-9a-f]{32}$' '^TEXTPOKE_SYMBOL=machine_kexec$' '^TEXTPOKE_COUNT=1$'
	run -0 guest 'journalctl -o export TEXTPOKE_EVENT=lost'
	says '^MESSAGE_ID=[0-9a-f]{32}$' '^TEXTPOKE_REASON=not_running$' '^TEXTPOKE_COUNT=[0-9]+$'
}

@test "promtool accepts the metrics" {
	guest 'textpoke status --prometheus' >"$work/root.prom"
	guest 'runuser -u nobody -- textpoke status --prometheus' >"$work/nobody.prom"
	run -0 cat "$work/root.prom"
	says '^textpoke_up 1$' '^textpoke_daemon_recording 1$' '^textpoke_changes_total [1-9]' \
		'^textpoke_history_gaps 1$' '^textpoke_verify_timestamp_seconds [1-9][0-9]{9}$'
	native trixie '
		apt-get -qq update
		apt-get -qq install --no-install-recommends promtool >/dev/null
		for file in /mnt/*.prom; do promtool check metrics <$file; done'
}

@test "an ordinary user learns no kernel address" {
	run -0 guest 'textpoke log --json'
	says "$ADDRESS"

	run -0 guest 'history=$(echo /var/lib/textpoke/*)
		runuser -u nobody -- sh -c "
			cat /dev/textpoke $history
			textpoke status; textpoke status --prometheus; textpoke log; textpoke watch
			grep -rs . /sys/module/textpoke /sys/class/misc/textpoke/
			grep textpoke /proc/modules /proc/kallsyms" 2>&1'
	says '/dev/textpoke: Permission denied' 'cat: /var/lib/textpoke/.*: Permission denied' \
		"^/sys/module/textpoke/version:$version"
	never_says "$ADDRESS"

	# What root publishes: some machines let anybody read these.
	run -0 guest 'dmesg | grep textpoke; journalctl -o export -u textpoke; textpoke status --prometheus'
	says TEXTPOKE_SYMBOL
	never_says "$ADDRESS"
	[ -z "$(guest 'find /var/lib/textpoke /dev/textpoke -perm /077')" ]
}

@test "the service comes back however often it dies, and status tells when it is down" {
	guest 'for round in 1 2 3 4 5 6 7; do
			pid=$(systemctl show -P MainPID textpoke)
			kill -KILL $pid
			until [ ! -d /proc/$pid ] && systemctl -q is-active textpoke; do sleep 0.5; done
		done'
	daemon_records
	diagnosed not_recording 'systemctl stop textpoke; $status' '^problem .*service is enabled' \
		'^history .*not running'
	guest 'systemctl disable textpoke; textpoke status'
	start_daemon
}

@test "removing the package keeps the history, and installing it starts the daemon" {
	guest 'dpkg --remove textpoke
		[ ! -e /usr/bin/textpoke ] && [ "$(systemctl is-active textpoke)" = inactive ]'
	run -0 guest 'dpkg --install /srv/textpoke_*.deb; systemctl is-active textpoke; textpoke log'
	says 'sched_schedstats on'
}

@test "a command loads the module itself, but a scrape of the metrics does not" {
	unload
	run -0 guest 'textpoke status --prometheus'
	says '^textpoke_module_loaded 0$' '^textpoke_daemon_recording 0$'
	guest 'textpoke record -- true; [ -d /sys/module/textpoke ]'
}

@test "status: not root, or short of a capability" {
	diagnosed privilege 'runuser -u nobody -- $status' 'only root' '^mend +sudo'
	diagnosed privilege 'setpriv --bounding-set -sys_rawio $status' CAP_SYS_RAWIO
}

@test "status: a container" {
	diagnosed container 'unshare --mount --pid --fork --mount-proc \
		sh -ec "mount -t tmpfs dev /dev; $status"' 'is a container' '^mend .*on the host'
}

@test "status: no /proc/kcore" {
	diagnosed no_kcore "$(with_mounts 'mount --bind /dev/null /proc/kcore')" \
		'/proc/kcore.* missing' '^mend .*CONFIG_PROC_KCORE'
}

@test "status: kptr_restrict=2" {
	diagnosed kptr_restrict "$(with_knob /proc/sys/kernel/kptr_restrict 2)" \
		'^problem .*kptr_restrict=2' '^mend +sysctl kernel.kptr_restrict=1'
}

@test "status: ftrace_enabled=0" {
	diagnosed ftrace_disabled "$(with_knob /proc/sys/kernel/ftrace_enabled 0)" \
		'^problem .*ftrace_enabled=0' '^mend +sysctl kernel.ftrace_enabled=1'
}

@test "status: kprobes switched off" {
	unload
	guest 'modprobe textpoke attach=kprobe'
	start_daemon
	diagnosed disarmed "$(with_knob /sys/kernel/debug/kprobes/enabled 0)" \
		'kprobes are switched off' '^mend +echo 1 >/sys/kernel/debug/kprobes/enabled'
}

@test "status: no headers, no build, and a missing option" {
	unload
	no_module='mount -t tmpfs none /lib/modules/$(uname -r)/updates'
	diagnosed no_build "$(with_mounts "$no_module")" \
		'not been built for kernel' '^mend +dkms autoinstall'
	diagnosed no_headers "$(with_mounts "$no_module; mount -t tmpfs none /usr/src")" \
		'no headers' "^mend +apt install linux-headers-$(guest uname -r | tr + .)"
	diagnosed kernel_option "$(with_mounts "$no_module
		grep -v CONFIG_KPROBES= /boot/config-* >config; mount --bind config /boot/config-*")" \
		'lacks CONFIG_KPROBES' '^mend .*CONFIG_KPROBES=y'
	diagnosed kernel_version 'setarch --uname-2.6 $status' 'too old' '^mend .*5\.10'
}

@test "status: a module of another version, and of another ABI" {
	native trixie '
		echo 0.0.1 >VERSION
		make -s -j"$(nproc)" module
		strip -g -o /mnt/version.ko module/textpoke.ko
		sed -i -E "s/(define TEXTPOKE_ABI\s+)[0-9]+/\10/" include/textpoke_uapi.h
		make -s -j"$(nproc)" module
		strip -g -o /mnt/abi.ko module/textpoke.ko'
	"$top/scripts/guest" put "$work"/{version,abi}.ko /run/kit
	unload
	run -0 guest 'insmod /run/kit/version.ko; textpoke status'
	says "^warning .*version 0.0.1 and this reader $version" 'modprobe -r textpoke'
	guest 'rmmod textpoke; insmod /run/kit/abi.ko'
	diagnosed version '$status' '^problem .*version 0.0.1 .*ABIs differ' 'modprobe -r textpoke'
}

@test "status: a tap that cannot attach, and a kernel that lacks one" {
	put_kit textpoke-faults.ko
	unload
	# The first steps make the rings, and the fourth sets a probe.
	fail='echo 4 >/sys/module/textpoke/parameters/fail_step'
	run -2 guest "insmod /run/kit/textpoke-faults.ko; $fail; textpoke record -- true"
	diagnosed hook "$fail; \$status" 'cannot tap [a-z_]+ in this kernel'
	guest 'textpoke status'

	unload
	run -2 guest "status='textpoke status'; $(with_mounts '
		mount -t tmpfs none /etc/modprobe.d
		echo options textpoke hide=text_poke >/etc/modprobe.d/hide.conf
		xz -C crc32 -0 </run/kit/textpoke-faults.ko >faults.xz
		mount --bind faults.xz $(modinfo -n textpoke)')"
	says '^problem .*does not load.*tap text_poke is not in this kernel'
}

@test "status: a rejected signature, and then no loading at all" {
	unload
	run -2 guest 'echo integrity >/sys/kernel/security/lockdown; textpoke status'
	says "rejected the module's signature" 'mokutil --import /var/lib/dkms/mok.pub' 'Enroll MOK'
	guest '[ -s /var/lib/dkms/mok.pub ] && modinfo -F signer textpoke | grep DKMS'
	diagnosed modules_disabled 'echo 1 >/proc/sys/kernel/modules_disabled; $status' \
		'modules_disabled=1'
}

@test "a newer kernel records with no manual step, and the earlier boot still opens" {
	first=$(guest 'systemctl enable textpoke >&2; uname -r')
	"$top/scripts/guest" poweroff
	no_kernel_warnings
	"$top/scripts/guest-root" trixie-backports
	second=$(ls "$cache/trixie-backports/root/lib/modules")
	cp "$cache/trixie-backports/root/etc/apt/sources.list" "$work"
	on_disk "cp /mnt/sources.list /etc/apt
		apt-get -qq update
		apt-get -qq install --no-install-recommends -t trixie-backports linux-{image,headers}-$second"
	boot --kernel trixie-backports trixie
	[ "$(guest 'uname -r')" != "$first" ]

	run -0 guest 'textpoke log'
	never_says sched_schedstats
	daemon_records
	run -0 guest 'textpoke log --boot -1'
	says 'jump_label.*sched_schedstats on'
}

@test "under integrity lockdown a loaded module records" {
	guest 'systemctl stop textpoke; echo integrity >/sys/kernel/security/lockdown'
	start_daemon
	run -0 guest 'textpoke status
		textpoke record -o integrity -- sysctl kernel.sched_schedstats=1
		textpoke log integrity
		textpoke verify'
	says 'jump_label.*sched_schedstats on'
}

@test "under confidentiality lockdown the device refuses, and status says why" {
	guest 'echo confidentiality >/sys/kernel/security/lockdown'
	run -1 guest ': </dev/textpoke'
	says 'Operation not permitted'
	run -2 guest 'textpoke record -- true'
	says 'textpoke status'
	diagnosed lockdown '$status' 'confidentiality lockdown' '^mend .*lockdown=integrity'
	diagnosed lockdown "$(with_mounts 'umount /sys/kernel/security')" 'confidentiality lockdown'
}

@test "purging leaves no module, unit or file" {
	guest 'dpkg --purge textpoke textpoke-dkms; rm /srv/*.deb'
	run -0 guest 'grep textpoke /proc/modules /lib/modules/*/modules.dep || :
		systemctl list-units --all --no-legend "textpoke*"
		systemctl list-unit-files --no-legend "textpoke*" || :
		find / /dev -xdev -name "*textpoke*"'
	[ -z "$output" ]
	no_kernel_warnings
}

#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2034,SC2154
#
# One boot of the disk $IMAGE, in which the packaged service sees one workload after
# another.  lib.bash has what must hold after each; a test adds that its workload did
# its work.  After a workload that broke off, the next test boots again.

load lib

export TEXTPOKE_TIMEOUT=${TEXTPOKE_TIMEOUT:-1800}
kept=$top/build/$GUEST/real-failures

setup_file() {
	guest stop
	rm -rf "$kept"
}

teardown_file() {
	guest stop
}

start_machine() {
	guest start --systemd --memory 3G --disk "$(new_overlay "$IMAGE")" \
		--append 'systemd.default_timeout_start_sec=0 systemd.show_status=0' \
		--append 'systemd.mask=getty.target systemd.mask=timers.target' \
		--append systemd.mask=lttng-sessiond.service "$GUEST"
	guest put "$top/build/$GUEST"/install/{inside.sh,testkit.ko} "$BATS_TEST_DIRNAME"/{workloads.sh,container.json} \
		/opt/textpoke
	inside 'systemctl is-system-running -q --wait || :
		udevadm settle
		systemctl is-active -q textpoke
		systemctl show -P MainPID textpoke >/run/daemon.pid
		mkfifo /run/silence
		insmod $kit/testkit.ko'
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	console_seen=0
	guest running || start_machine
}

teardown() {
	no_warnings || : >guest-in-doubt
	[[ -e guest-in-doubt || -z ${BATS_TEST_COMPLETED-}${BATS_TEST_SKIPPED-} ]] || return 0
	mkdir -p "$kept"
	! guest running || guest get /var/lib/textpoke . || :
	cp -r "$BATS_TEST_TMPDIR" "$kept/$BATS_TEST_NUMBER"
	cp "$TEXTPOKE_VM/console.log" "$kept/$BATS_TEST_NUMBER"
	echo "The history and the console are in $kept/$BATS_TEST_NUMBER"
	[ ! -e guest-in-doubt ] || guest stop
	return 1
}

# lacking WHAT SUITE...
lacking() {
	[[ " ${*:2} " != *" $suite "* ]] || skip "$suite has no $1"
}

@test "systemd: the boot, and a sandboxed service" {
	workload 'systemd-run -q -p Type=oneshot -p DevicePolicy=closed -p IPAddressDeny=any \
		-p SystemCallFilter=@system-service sh -c "echo snapshot service >/proc/testkit"'
	changed service
	some '.kind == "bpf_prog" and .comm == "systemd"'
	some '.kind == "bpf_jit" and .comm == "(sh)"'
}

@test "bpftrace: kprobes, kretprobes and wildcards" {
	workload 'trace "kprobe:vfs_read { @entries = count(); }
		kretprobe:vfs_read { @returns = count(); }
		kprobe:vfs_open* { @opens = count(); }
		kretprobe:ext4_file_* { @ext4 = count(); }"'
	said '^@entries: [1-9]' '^@returns: [1-9]' '^@opens: [1-9]' '^@ext4: [1-9]'
	some '.comm == "bpftrace" and function == "vfs_read"'
	some '.comm == "bpftrace" and .module == "ext4"' 4
}

@test "bpftrace: fentry and fexit" {
	lacking "bpftrace that can use them" bullseye
	workload 'trace "kfunc:vfs_read { @entries = count(); } kretfunc:vfs_read { @returns = count(); }"'
	said '^@entries: [1-9]' '^@returns: [1-9]'
	some '.comm == "bpftrace" and .kind == "bpf_image"'
	some '.comm == "bpftrace" and function == "vfs_read"'
}

@test "bpftrace: tracepoints" {
	workload 'trace "tracepoint:sched:sched_process_* { @processes = count(); }
		tracepoint:syscalls:sys_enter_openat { @opens = count(); }"'
	said '^@processes: [1-9]' '^@opens: [1-9]'
	some '.comm == "bpftrace" and .mechanism == "jump_label" and (.cause | test("sched_process_exec"))'
}

@test "bpftrace: under textpoke perf record" {
	perf_records_bpftrace
}

@test "perf names the samples in each subprogram of a BPF program" {
	workload 'head -c 64 /dev/zero >packet
		textpoke perf record -q -B -a -e cpu-clock -F 200 -- sh -ec "
			bpftool prog load /opt/real/subprograms/subprograms.o /sys/fs/bpf/spin
			bpftool prog run pinned /sys/fs/bpf/spin data_in packet repeat 200000
			rm /sys/fs/bpf/spin" 2>&1
		perf script --show-text-poke-events -F ip,sym >script
		grep -v PERF_RECORD script | grep -o "bpf_prog_.*" | sort | uniq -c'
	said '[0-9]{2} bpf_prog_[0-9a-f]{16}_spin_'{main,static,global}'$'
	programs_named spin_{main,static,global}
}

@test "libbpf-tools: every one that runs here" {
	lacking libbpf-tools bullseye
	workload 'for tool in $(dpkg -L libbpf-tools | grep bin/); do
			[ ! -L $tool ] || continue
			case ${tool##*/} in
			funclatency*) try_tool $tool vfs_read ;;
			fsdist* | fsslower*) try_tool $tool -t ext4 ;;
			ksnoop*) try_tool $tool trace vfs_open ;;
			*) try_tool $tool ;;
			esac
		done'
	echo "# $(grep -c '^ran ' said) ran; skipped: $(sed -n 's/^declined \([^-:]*\).*/\1/p' said | xargs)" >&3
	expect "$(grep -c '^ran ' said)" -ge 35
	# Each of those loaded a program, under its own name.
	jq -r 'select(.kind == "bpf_prog") | .comm' test.json | sort -u >loaders
	expect "$(sed -n 's/^ran //p' said | cut -c -15 | sort -u | comm -23 - loaders)" = ''
}

@test "bpftool: probes every type of program" {
	workload 'bpftool feature probe kernel | grep "program_type.*is available"'
	said 'kprobe is available' 'xdp is available'
	some '.comm == "bpftool" and .type == "region_add" and .kind == "bpf_prog"' 200
}

@test "xdp-tools: a filter behind the dispatcher, a capture and a monitor" {
	lacking xdp-tools bullseye
	workload 'add_link
		xdp-filter load -f ipv4 near
		ping_from_far
		spawn_tool dump xdpdump -i near --rx-capture entry,exit
		await_job dump says dump.err listening
		xdp-filter ip -m src 10.0.0.2
		ping_from_far 1 || echo dropped
		snapshot filtering
		end_job dump INT
		cat dump.out
		xdp-loader status near
		xdp-filter unload near
		try_tool xdp-monitor
		remove_link'
	said '^dropped$' '@exit\[DROP\]' xdp_dispatcher
	# Trixie's monitor does not load on the kernel from backports.
	[ "$suite" = trixie-backports ] || said '^ran xdp-monitor'
	programs_named xdp_dispatcher xdpfilt_alw_ip trace_on_exit
}

@test "trace-cmd: events, the function tracer and the graph tracer" {
	workload 'trace-cmd record -e sched -e irq -e kmem:kmalloc -p function -l "vfs_*" cat /proc/version
		trace-cmd report -N | grep -m 1 "function: *vfs_read"
		trace-cmd start -B graph -e signal
		trace-cmd start -p function_graph -l "vfs_*" -l "ext4_file_*"
		sh $(activity)
		trace-cmd show | grep -m 1 "vfs_read()"
		trace-cmd reset' 2>&1
	said 'function: *vfs_read' 'vfs_read\(\)'
	some '.comm == "trace-cmd" and .mechanism == "ftrace"' 100
	some '.comm == "trace-cmd" and .mechanism == "jump_label"' 20
}

@test "perf: probe, ftrace and trace" {
	workload 'perf probe -q -a reading=vfs_read -a "read=vfs_read%return"
		perf stat -x " " -e "probe:*" sh $(activity) 2>&1
		perf probe -q -d "probe:*"
		perf ftrace -t function -T vfs_read cat /proc/version | grep "vfs_read <-" | tail -n 1
		perf trace -e openat cat /proc/version 2>&1 | tail -n 3'
	said '^[1-9][0-9]* +probe:reading' '^[1-9][0-9]* +probe:read__return' 'vfs_read <-' 'openat\('
	some '(.comm // "" | startswith("perf")) and function == "vfs_read"' 4
	some '.mechanism == "jump_label" and (.cause | test("sys_enter"))'
}

@test "crun: a container with a seccomp filter, a device filter and a quota" {
	workload 'mkdir -p box/rootfs
		cp /bin/busybox box/rootfs
		cp $kit/container.json box/config.json
		spawn box crun run --bundle box box
		await_job box says box.out ready
		snapshot contained
		crun kill box KILL
		wait $(<box.pid) || :
		cat box.out box.err'
	said '^boxed is ready$' 'denied.*Operation not permitted'
	changed contained
	# Bullseye's runs itself again from a descriptor, whose number is then its name.
	some '(.comm == "crun" or .comm == "3") and .kind == "bpf_prog"'
	some '.cause == "__cfs_bandwidth_used"'
}

@test "nftables: a stateful firewall with NAT and tracing" {
	workload 'add_link
		nft -f - <<-END
			table ip wall {
				set friends { type ipv4_addr; elements = { 10.0.0.2 }; }
				chain input {
					type filter hook input priority 0; policy drop;
					meta nftrace set 1
					ct state established accept
					ip saddr @friends counter accept
				}
				chain leaving { type nat hook postrouting priority 100; oifname near masquerade; }
			}
			table netdev edge {
				chain early { type filter hook ingress device near priority 0; counter; }
			}
		END
		ping_from_far
		snapshot firewall
		nft list ruleset
		nft flush ruleset
		remove_link'
	said '@friends counter packets [1-9]'
	some '.kind == "module" and .name == "nf_tables"'
	some '.comm == "nft" and (.cause // "" | startswith("nf_hooks_needed"))'
}

@test "kvm: a virtual machine runs its firmware" {
	workload 'grep -qw svm /proc/cpuinfo && vendor=kvm_amd || vendor=kvm_intel
		modprobe -r $vendor kvm
		modprobe $vendor
		spawn vm qemu-system-x86_64 -accel kvm -m 16 -nodefaults -display none \
			-chardev file,id=log,path=firmware -device isa-debugcon,iobase=0x402,chardev=log
		await_job vm says firmware "No bootable device"
		snapshot running
		end_job vm
		cat firmware
		modprobe -r $vendor kvm'
	said '^Running on KVM'
	some '.type == "region_del" and .kind == "module" and .name == "kvm"'
	some '.mechanism == "jump_label" and (.comm | startswith("qemu"))'
}

@test "struct_ops: a congestion control carries a connection" {
	workload 'bpftool struct_ops register /opt/real/selftests/bpf_cubic.*o
		before=$(sysctl -n net.ipv4.tcp_congestion_control)
		sysctl -q net.ipv4.tcp_congestion_control=bpf_cubic
		spawn server busybox httpd -f -p 127.0.0.1:8080
		await_job server says /proc/net/tcp :1F90
		exec 5<>/dev/tcp/127.0.0.1/8080
		ss -Hti dport 8080
		snapshot connected
		exec 5>&-
		end_job server TERM || :
		sysctl -q net.ipv4.tcp_congestion_control=$before
		bpftool struct_ops unregister name cubic'
	said 'bpf_cubic .*cwnd:'
	some '.comm == "bpftool" and .kind == "bpf_prog" and (.name | test("cubic|bictcp"))' 5
}

@test "struct_ops: sched_ext takes over the scheduling" {
	lacking sched_ext bullseye bookworm trixie
	workload 'spawn_tool scheduler scx_simple
		await_job scheduler says /sys/kernel/sched_ext/state enabled
		sh $(activity)
		cat /sys/kernel/sched_ext/root/ops
		end_job scheduler INT'
	said '^simple'
	programs_named simple_enqueue simple_dispatch
	some '.cause == "__scx_enabled"' 2
}

@test "LTTng: modules from DKMS trace events, system calls, a kprobe and a function" {
	lacking "LTTng that builds for its kernel" bullseye trixie-backports
	workload 'spawn sessions lttng-sessiond
		await_job sessions lttng -n list >/dev/null 2>&1
		lttng -q create test --output /tmp/trace
		lttng -q enable-event -k "sched_*"
		lttng -q enable-event -k --syscall openat
		lttng -q enable-event -k --probe vfs_open opening
		lttng -q enable-event -k --function vfs_read reading
		lttng -q start
		sh $(activity)
		lttng -q destroy
		end_job sessions
		echo "traced $(cat trace/kernel/channel* | wc -c) bytes"'
	said '^traced [1-9][0-9]{4,} bytes'
	some '.kind == "module" and .name == "lttng_tracer"'
	some '(.comm // "" | test("lttng|Client")) and (function == "vfs_open" or function == "vfs_read")' 2
}

@test "livepatch: a stack of patches, one for a later module, and one that replaces them all" {
	workload 'patch_with livepatch-sample
		patch_with test_klp_livepatch
		patch_with test_klp_callbacks_demo
		insmod /opt/real/livepatch/test_klp_callbacks_mod.ko
		snapshot stacked
		echo "top: $(</proc/cmdline)"
		unpatch test_klp_livepatch
		echo "below: $(</proc/cmdline)"
		patch_with test_klp_atomic_replace replace=1
		snapshot replaced
		echo "last: $(</proc/meminfo)"
		for module in livepatch_sample test_klp_callbacks_{demo,mod}; do remove_when_idle $module; done
		unpatch test_klp_atomic_replace'
	said '^top: test_klp_livepatch: this has' '^below: this has been live' '^last: test_klp_atomic_replace'
	some 'function == "cmdline_proc_show" and .mechanism == "ftrace"' 2
	some 'function == "meminfo_proc_show" and .mechanism == "ftrace"' 2
}

@test "modules: 300 of the kernel's own are loaded, and then unloaded" {
	workload 'loaded_modules >before
		modprobe -qa xfs btrfs overlay bridge $(
			grep -E "^kernel/(net/(netfilter|sched|ipv4)|fs/nls|drivers/(hid|md|net/phy)|sound/core)/" \
				/lib/modules/$(uname -r)/modules.order |
				sed "s,.*/,,; s,\..*,," | awk "NR % 3" | head -n 310) || :
		snapshot loaded
		loaded_modules | grep -vxFf before >new
		rmmod $(<new) || :
		echo "$(wc -l <new) came, and $(loaded_modules | grep -cxFf new) stayed"'
	some '.type == "region_add" and .kind == "module"' 300
	some '.type == "region_del" and .kind == "module"' 300
}

@test "the kernel's BPF selftests" {
	workload only="${SELFTESTS-}" 'cd /opt/real/selftests
		./test_progs -b bench ${only:+-t $only} >/tmp/results 2>&1 || :
		cd /tmp
		grep -E "^#[0-9]+ |^Summary" results | sort -u
		grep -E ":FAIL:" results | sort -u | head -n 40
		sed "s/^/unbuilt /" /opt/real/selftests/unbuilt'
	echo "# $(grep ^Summary said) $(grep -E ':(FAIL|SKIP)$|^unbuilt' said | xargs)" >&3
	# Some need more than Debian's configuration or this guest has.
	expect "$(grep -c ':OK' said)" -gt $((3 * $(grep -c ':FAIL$' said)))
	some '.type == "region_add" and .kind == "bpf_prog"'
}

@test "at the end: verify agrees, and the service has never restarted" {
	workload 'textpoke verify; textpoke status; systemctl show -p NRestarts textpoke'
	said '^NRestarts=0$' 'with 0 gaps'
}

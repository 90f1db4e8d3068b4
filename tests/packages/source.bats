#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2154
#
# Installing from a clone of what is committed.

load helpers

teardown_file() {
	"$top/scripts/guest" stop
}

@test "make && make install reaches a first recording, and uninstall leaves nothing" {
	git clone -q "file://$top" "$work/clone"
	new_disk bookworm
	lend_compiler bookworm
	on_disk "export CC='$reader_cc'"'
		cp -r /mnt/clone /root; cd /root/clone; make -j"$(nproc)" && make install' "${lent[@]}"
	boot bookworm
	run -0 guest 'textpoke record -- sysctl kernel.sched_schedstats=1; textpoke log'
	says 'jump_label.*sched_schedstats on'
	guest 'rm textpoke.journal; systemctl enable --now textpoke; textpoke verify'

	guest 'make -C /root/clone uninstall; rm -r /root/clone'
	run -0 guest 'grep textpoke /proc/modules || :; find / -xdev -name "*textpoke*" -prune'
	[ "$output" = /var/lib/textpoke ]
	no_kernel_warnings
}

@test "without DKMS, make install-module builds for the running kernel" {
	run -0 native bookworm '
		rm /usr/sbin/dkms
		make -s install-module
		modinfo -k "$(uname -r)" -F version textpoke
		make -s uninstall
		find /lib/modules /usr/local /usr/src -name "textpoke*" -printf "left %p\n"'
	says "^$version\$"
	never_says '^left '
}

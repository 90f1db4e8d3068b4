# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2034,SC2154
#
# Compiling is slow under emulation, so whatever compiles runs natively in the
# guest's own root or disk.  Modules are loaded only in the booted guest.

bats_require_minimum_version 1.5.0
# shellcheck source=scripts/native.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/native.sh"

version=$(<"$top/VERSION")
# Shared by all the tests; a root that runs natively sees it as /mnt.
work=$BATS_SUITE_TMPDIR
disk=$BATS_FILE_TMPDIR/disk
export TEXTPOKE_VM=$top/build/packages/vm TEXTPOKE_TIMEOUT=600

# new_disk GUEST: without the bulk of the kernel's modules, over which an emulated
# depmod would take many minutes.
new_disk() {
	"$top/scripts/guest-root" "$1"
	cp --sparse=always "$cache/$1/disk.img" "$disk.img"
	qemu-img create -q -f qcow2 -F raw -b "$disk.img" "$disk.qcow2"
	on_disk 'for part in drivers fs net sound; do
			rm -r /lib/modules/*/kernel/$part
			echo "path-exclude=*/lib/modules/*/kernel/$part/*"
		done >/etc/dpkg/dpkg.cfg.d/few-modules
		depmod "$(uname -r)"'
}

# on_disk SCRIPT [DIR:TARGET]...: natively, while the guest is off.
on_disk() {
	qemu-img commit -q "$disk.qcow2"
	on_image "$disk.img" "$@"
}

# boot [OPTION]... GUEST: systemd's limits on time are not meant for emulation.
boot() {
	"$top/scripts/guest" start --systemd --disk "$disk.qcow2" \
		--append 'systemd.default_timeout_start_sec=0 systemd.show_status=0' \
		--append 'systemd.mask=getty.target' "$@"
}

guest() {
	"$top/scripts/guest" run "$@"
}

# await SCRIPT: until it succeeds in the guest.
await() {
	guest "until $1; do sleep 1; done"
}

# says REGEX...: each matches a line of what the last "run" printed.
says() {
	local pattern
	for pattern; do
		grep -qE -e "$pattern" <<<"$output" || {
			printf 'no line matches %s in:\n%s\n' "$pattern" "$output"
			return 1
		}
	done
}

never_says() {
	! grep -E -e "$1" <<<"$output"
}

no_kernel_warnings() {
	! grep -A 30 -E 'WARNING|BUG|Oops|Call Trace' "$TEXTPOKE_VM/console.log"
}

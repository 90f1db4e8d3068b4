#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# shellcheck disable=SC2154
#
# What needs no running kernel.

load helpers

# check_suite SUITE
check_suite() {
	lend_compiler "$1"
	run -0 native "$1" "export CC='$reader_cc'"'
		make -s -j"$(nproc)" reader WERROR=1
		unset CC
		build/textpoke --version
		rm -r build
		dkms install . -k "$(uname -r)"
		dkms status
		modinfo -k "$(uname -r)" textpoke' "${lent[@]}"
	says "^textpoke $version\$" "^textpoke(/|, )$version, .*: installed" "^version: +$version\$"

	run -0 native "$1" '
		sed -i "/^CONFIG_KRETPROBES=/d" /lib/modules/*/build/.config
		dkms install . -k "$(uname -r)" || echo "status $?"
		find /lib/modules /var/lib/dkms -name "textpoke.ko*"'
	says '^textpoke: skipping kernel .*: it needs CONFIG_KRETPROBES$' '^status (9|77)$'
	never_says '^/.*textpoke\.ko'
}

@test "bullseye: the reader builds, and dkms installs or skips with a reason" {
	check_suite bullseye
}

@test "bookworm: the reader builds, and dkms installs or skips with a reason" {
	check_suite bookworm
}

@test "trixie: the reader builds, and dkms installs or skips with a reason" {
	check_suite trixie
}

@test "the packages are clean under lintian, and take their version from VERSION" {
	build_packages
	[ -e "$work/deb/textpoke_${version}_amd64.deb" ]
	[ -e "$work/deb/textpoke-dkms_${version}_all.deb" ]
	native trixie '
		apt-get -qq update
		apt-get -qq install --no-install-recommends lintian >/dev/null
		lintian --allow-root --fail-on error,warning /mnt/deb/*.changes'
}

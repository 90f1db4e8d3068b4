# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# As much of the kernel's source as the other parts need, and its types as vmlinux.

install_packages xz-utils zstd lz4
cd /tmp || exit
package=$(apt-cache show --no-all-versions "$linux_source" | awk '/^Depends:/ { print $2 }')
apt-get -qq download "$package${linux_source#linux-source}"
dpkg-deb -x linux-source-*.deb .
tar -xf usr/src/linux-source-*.tar.xz -C /mnt --strip-components=1 --no-same-owner \
	--wildcards --no-wildcards-match-slash '*/'{Makefile,tools,scripts,samples,lib,include,kernel,arch/x86}

for image in /lib/modules/*/vmlinuz /boot/vmlinuz-*; do
	[ ! -f "$image" ] || sh /mnt/scripts/extract-vmlinux "$image" >/mnt/vmlinux
done
readelf -S /mnt/vmlinux | grep -F .BTF

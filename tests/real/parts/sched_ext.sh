# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# One of the kernel's example schedulers.

install_packages clang zlib1g-dev "$bpftool"
mkdir /tmp/scx
make -s -j"$JOBS" -C /usr/src/linux/tools/sched_ext O=/tmp/scx CC=gcc \
	"BPFTOOL=$(command -v bpftool)" VMLINUX_BTF=/usr/src/linux/vmlinux scx_simple
cp /tmp/scx/build/bin/scx_simple /mnt

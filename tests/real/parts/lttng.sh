# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# LTTng's modules, as DKMS builds them.

install_packages lttng-modules-dkms
cp -a /lib/modules/*/updates /mnt
ls /mnt/updates/dkms/lttng-tracer.ko*

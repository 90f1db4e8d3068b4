# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# LTTng's modules, built by DKMS.  Of their probes for each subsystem, some always lag
# behind a stable kernel's tracepoints and do not compile, so only the scheduler's is kept.

cd /tmp || exit
apt-get -qq download lttng-modules-dkms
dpkg-deb -x lttng-modules-dkms_*.deb unpacked
cd unpacked/usr/src/lttng-modules-* || exit

sed -i -E '/lttng-probe-(sched|user)\./!s/lttng-probe-[a-z0-9_-]+\.o//' src/probes/Kbuild
sed -i -E '/"lttng-probe-sched"/!{/BUILT_MODULE_NAME.*"lttng-probe-/,/i=\$/s/.*/:/}' dkms.conf

dkms add .
dkms install -j "$JOBS" "lttng-modules/${PWD##*-}" || { cat /var/lib/dkms/lttng-modules/*/build/make.log && false; }
cp -a /lib/modules/*/updates /mnt

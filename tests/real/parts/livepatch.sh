# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# The livepatches of the kernel's own selftests.

tests=/usr/src/linux/tools/testing/selftests/livepatch/test_modules
[ -d $tests ] || tests=/usr/src/linux/lib/livepatch

mkdir /tmp/livepatch
cd /tmp/livepatch || exit
for module in livepatch atomic_replace callbacks_demo callbacks_mod; do
	cp "$tests/test_klp_$module.c" .
	echo "obj-m += test_klp_$module.o"
done >Kbuild
# It patches the same function as test_klp_livepatch.
cp /usr/src/linux/samples/livepatch/livepatch-sample.c .
echo 'obj-m += livepatch-sample.o' >>Kbuild

make -s -j"$JOBS" -C /lib/modules/*/build "M=$PWD" CONFIG_DEBUG_INFO_BTF_MODULES= modules
strip -g ./*.ko
cp ./*.ko /mnt

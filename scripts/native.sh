# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Compiling and installing are slow under emulation, so they run natively, in a guest's
# own root or disk.  That sees the caller's directory $work as /mnt.

# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

native_shell=(env HOME=/root PATH=/media:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
	DEBIAN_FRONTEND=noninteractive INITRD=No LC_ALL=C.UTF-8 "JOBS=${JOBS:-$(nproc)}"
	bash -exo pipefail -c)
native_commands=$top/tests/packages/bin:/media

# native GUEST SCRIPT [DIR:TARGET]...: in /src, a copy of the checkout, and nothing
# lasts but what is mounted.
native() {
	"$top/scripts/overlay" "$1" "$work:/mnt" "$native_commands" "${@:3}" -- "${native_shell[@]}" "$2"
}

# on_image FILE SCRIPT [DIR:TARGET]...: in a raw disk that no guest is using.
on_image() {
	mkdir -p "$1.mounted"
	isolated "$1.mounted" bash -ec '
		. "$1/scripts/lib.sh"
		mount -o loop "${2%.mounted}" "$2"
		cp --remove-destination /etc/resolv.conf "$2/etc"
		in_root "${@:2}"' - "$top" "$1.mounted" "$work:/mnt" "$native_commands" "${@:3}" \
		-- "${native_shell[@]}" "$2"
}

# build_packages [GUEST]: leaves them in $work/deb.
build_packages() {
	lend_compiler "${1:-trixie}"
	[ -d "$work/deb" ] || native "${1:-trixie}" "
		CC='$reader_cc' DEB_BUILD_OPTIONS=\"noautodbgsym parallel=\$JOBS\" make deb
		chown -R $(id -u) build/deb
		cp -a build/deb /mnt" "${lent[@]}"
}

# fill RECIPE COMMAND...
fill() (
	flock 9
	[ "$(cat "$work.recipe" 2>/dev/null)" != "$1" ] || exit 0

	echo "Making $work" >&2
	as_root rm -rf --one-file-system "$work" "$work.recipe"
	mkdir "$work"
	# As the left side of "||", the command would go on after a failure.
	set +e
	(set -e && "${@:2}") >"$work.log" 2>&1 9>&-
	# shellcheck disable=SC2181
	(($? == 0)) || die "that failed; $work.log ends:"$'\n'"$(tail -n 20 "$work.log")"
	echo "$1" >"$work.recipe"
)

# cached DIRECTORY RECIPE COMMAND...
# Has the command fill the directory, as $work, unless it was last filled by that recipe.
cached() {
	local work=$1
	mkdir -p "${work%/*}"
	fill "${@:2}" 9>"$work.lock"
}

# Changes whenever the guest's root is made anew.
root_identity() {
	stat -c %y "$cache/$1/packages"
}

# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# What the scripts share.  A guest is named SUITE[.VARIANT]: a Debian suite,
# with that suite's current kernel, and optionally cloud, rt, arm64 or debug.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${TEXTPOKE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/textpoke}

die() {
	echo "${0##*/}: $*" >&2
	exit 2
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Sets suite, variant, arch, and home: the guest's directory in the cache.
parse_guest() {
	suite=${1%%.*}
	variant=${1#"$suite"}
	variant=${variant#.}
	case $variant in
	'' | cloud | rt | debug | cross) arch=amd64 ;;
	arm64) arch=arm64 ;;
	*) die "unknown guest '$1': the variants are cloud, rt, arm64 and debug" ;;
	esac
	home=$cache/$1
}

# lend_compiler GUEST: sets reader_cc, which builds the reader in that root if it has the mounts
# in lent.  The compilers of bullseye and bookworm do not know C23, so they borrow ours.
lend_compiler() {
	local driver
	reader_cc=cc lent=()
	[[ $1 = bullseye* || $1 = bookworm* ]] || return 0
	driver=$(realpath "$(command -v "$(${CC:-cc} -v 2>&1 | sed -n 's/^COLLECT_GCC=//p')")")
	[ "${driver%/bin/*}" != /usr ] ||
		die "$1 needs a GCC 16 in a directory of its own, such as conda-forge's; name one in CC"
	reader_cc="/opt/gcc/bin/${driver##*/} --sysroot=/" lent=("${driver%/bin/*}:/opt/gcc")
}

# The mirror that this machine's apt uses for an archive, by its label.
mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sort -u | sed -n 1p
}

# Prints sources.list for $suite.
apt_sources() {
	local base=${suite%-backports} main security
	main=$(mirror Debian)
	security=$(mirror Debian-Security)
	[ -n "$main" ] || die "apt knows no Debian mirror; run 'apt-get update'"
	echo "deb $main $base main"
	[ "$base" = "$suite" ] || echo "deb $main $suite main"
	# Bullseye's security archive has closed.
	[ -z "$security" ] || [ "$base" = bullseye ] || echo "deb $security $base-security main"
}

# isolated DIR COMMAND...
# Runs a command as root; what it mounts under DIR vanishes when it ends.
isolated() {
	# In a plain chroot / is no mount, so its propagation cannot be changed.
	# shellcheck disable=SC2016
	as_root unshare --mount --propagation unchanged bash -ec '
		if ! mount --make-rprivate / 2>/dev/null; then
			mount --rbind "$0" "$0"
			trap "umount -l ${0@Q}" EXIT
			mount --make-rprivate "$0"
		fi
		"$@"' "$@"
}

# in_root ROOT [DIR:TARGET]... -- COMMAND...
# Runs a command in a root, with mounts that vanish when it ends.  The shell stays
# as process 1, since make would spin for ever there when it is interrupted.
in_root() {
	# shellcheck disable=SC2016
	isolated "$1" unshare --pid --fork --kill-child bash -ec '
		root=$1
		shift
		mount -t proc proc "$root/proc"
		mount --rbind /dev "$root/dev"
		for ((; $#; )); do
			bind=$1
			shift
			[ "$bind" != -- ] || break
			mkdir -p "$root${bind#*:}"
			mount --bind "${bind%%:*}" "$root${bind#*:}"
		done
		chroot "$root" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
		exit' - "$@"
}

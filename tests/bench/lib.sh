# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
#
# What the benchmarks share: $top, $textpoke, a scratch directory $work, and a
# table that puts each figure beside its peer's.

# shellcheck source=scripts/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/lib.sh"
export LC_ALL=C
textpoke=${TEXTPOKE:-$top/build/textpoke}
mkdir -p "$top/build"
work=$(mktemp -d "$top/build/bench.XXXXXX")
export TEXTPOKE_VM=$work/vm
trap '"$top/scripts/guest" stop; rm -rf "$work"' EXIT

columns() {
	printf '%-44s %12s %12s %8s %10s %s\n' "$@"
}

# table TITLE PEER
table() {
	printf '\n%s\n' "$1"
	columns '' textpoke "$2" ratio target ''
}

# row WHAT OURS PEERS TARGET, where less is better:
#   >=10x   the peer takes at least ten times as much; the ratio is PEERS / OURS
#   <=2x    ours is at most twice the peer's; the ratio is OURS / PEERS
#   <=64    ours is at most 64; PEERS may be -
#   -       no target
row() {
	local ratio verdict
	read -r ratio verdict < <(awk -v ours="$2" -v peers="$3" -v target="$4" 'BEGIN {
		bound = substr(target, 3) + 0
		if (target ~ /^>=.*x$/)
			met = peers >= bound * ours
		else if (target ~ /^<=.*x$/)
			met = ours <= bound * peers
		else
			met = ours <= bound
		ratio = peers == "-" || ours <= 0 ? "-" : sprintf("%.1fx", peers / ours)
		if (target ~ /^<=.*x$/ && peers > 0)
			ratio = sprintf("%.2fx", ours / peers)
		print ratio, target == "-" ? "" : met ? "met" : "MISSED"
	}')
	columns "$1" "$2" "$3" "$ratio" "$4" "$verdict"
}

# seconds COMMAND...: the best wall-clock time of three runs, output discarded.
seconds() {
	local start best='' took
	for _ in 1 2 3; do
		start=${EPOCHREALTIME/./}
		"$@" >/dev/null 2>"$work/errors" || die "$* failed: $(<"$work/errors")"
		took=$((${EPOCHREALTIME/./} - start))
		((${best:-took} < took)) || best=$took
	done
	printf '%d.%03d\n' $((best / 1000000)) $((best / 1000 % 1000))
}

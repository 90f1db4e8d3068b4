# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
#
# Each test starts in an empty directory with "history", which scene.c describes.

export TZ=UTC LC_ALL=C

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	scene history
}

# gives STATUS ARGUMENT...: runs textpoke into the files "out" and "err".
gives() {
	local status=0

	textpoke "${@:2}" >out 2>err || status=$?
	cat err
	[ "$status" = "$1" ] || { echo "textpoke ${*:2}: status $status, not $1" && false; }
}

# The output is what stdin holds, but for runs of spaces and the day.
printed() {
	diff -u <(tr -s ' ') <(sed 's/2026-01-01 //g' out | tr -s ' ')
}

said() {
	grep -qF -- "$1" err || { echo "did not say: $1" && false; }
}

# refuses MESSAGE ARGUMENT...
refuses() {
	gives 2 "${@:2}" && said "$1" && [ ! -s out ]
}

# ops "1 2 3" OPTION...: the log has just those operations.
ops() {
	gives 0 log --json history "${@:2}" &&
		diff <(echo "$1") <(jq -sr 'map(.op // empty) | unique | join(" ")' out)
}

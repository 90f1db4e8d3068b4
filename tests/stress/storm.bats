# SPDX-License-Identifier: GPL-2.0-only

load ../guest/lib

@test "every kind of patching at once, while readers and the module come and go" {
	guest put "$BATS_TEST_DIRNAME/storm.sh" /tmp
	TEXTPOKE_TIMEOUT=$((STORM_SECONDS + 900)) inside seconds="$STORM_SECONDS" '. storm.sh; storm' >summary
	tail -n 1 summary | sed 's/^/# /' >&3
	left_nothing
}

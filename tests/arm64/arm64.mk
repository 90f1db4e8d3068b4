# SPDX-License-Identifier: GPL-2.0-only

ARM64_GUESTS ?= trixie.arm64 trixie-backports.arm64 bookworm.arm64

.PHONY: test-arm64 test-arm64-short
test-arm64: reader host-tools
	@TESTS="$${TESTS:-*.bats ../arm64/*.bats}" tests/guest/run $(ARM64_GUESTS)

test-arm64-short: reader host-tools
	@TESTS=../arm64/short tests/guest/run $(firstword $(ARM64_GUESTS))

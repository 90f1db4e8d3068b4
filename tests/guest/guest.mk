# SPDX-License-Identifier: GPL-2.0-only

GUESTS ?= trixie trixie-backports bookworm bullseye

.PHONY: test-guest test-long test-arm64
test-guest: reader host-tools
	@tests/guest/run $(GUESTS)

test-long:
	@$(MAKE) test-guest LONG=$(or $(LONG),1)

test-arm64:
	@$(MAKE) test-guest GUESTS='trixie.arm64 trixie-backports.arm64 bookworm.arm64'

# SPDX-License-Identifier: GPL-2.0-only

GUESTS ?= trixie trixie-backports bookworm bullseye

.PHONY: test-guest test-long
test-guest: reader host-tools
	@tests/guest/run $(GUESTS)

test-long:
	@$(MAKE) test-guest LONG=$(or $(LONG),1)

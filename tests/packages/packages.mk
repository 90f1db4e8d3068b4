# SPDX-License-Identifier: GPL-2.0-only

.PHONY: test-packages test-install test-flavours

test-packages:
	@scripts/test test-install test-flavours

test-install:
	@bats --tap --timing --print-output-on-failure tests/packages

test-flavours:
	@$(MAKE) test-guest GUESTS='trixie.cloud trixie.rt'

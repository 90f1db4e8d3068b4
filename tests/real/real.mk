# SPDX-License-Identifier: GPL-2.0-only

.PHONY: test-real test-real-short
test-real: reader host-tools
	@tests/real/run $(GUESTS)

test-real-short:
	@$(MAKE) test-guest GUESTS=trixie TESTS=../real/short

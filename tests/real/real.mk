# SPDX-License-Identifier: GPL-2.0-only

.PHONY: test-real-short
test-real-short:
	@$(MAKE) test-guest GUESTS=trixie TESTS=../real/short

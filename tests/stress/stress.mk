# SPDX-License-Identifier: GPL-2.0-only

DEBUG_GUEST := trixie-backports.debug
STORM_GUESTS ?= $(DEBUG_GUEST) trixie trixie.rt
export STORM_SECONDS ?= 600

.PHONY: stress stress-debug stress-storm stress-selftests
stress:
	@scripts/test stress-ring stress-debug stress-storm stress-selftests

stress-debug:
	@$(MAKE) test-guest GUESTS=$(DEBUG_GUEST)

stress-storm:
	@$(MAKE) test-guest GUESTS='$(STORM_GUESTS)' TESTS=../stress/storm

# The debug guest's root has the source of this guest's kernel.
stress-selftests:
	@scripts/guest-root $(DEBUG_GUEST)
	@$(MAKE) test-guest GUESTS=$(basename $(DEBUG_GUEST)) TESTS=../stress/selftests

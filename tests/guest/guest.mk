# SPDX-License-Identifier: GPL-2.0-only

GUESTS ?= trixie trixie-backports bookworm bullseye

.PHONY: test-guest test-guest-short test-guest-core test-long
test-guest: reader host-tools
	@tests/guest/run $(GUESTS)

test-guest-short:
	@$(MAKE) test-guest PART=short

# On the kernels after the first, which gets the short part.
test-guest-core:
	@$(MAKE) test-guest PART=core GUESTS='$(wordlist 2,$(words $(GUESTS)),$(GUESTS))'

test-long:
	@$(MAKE) test-guest LONG=$(or $(LONG),1)

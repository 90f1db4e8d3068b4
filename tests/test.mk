# SPDX-License-Identifier: GPL-2.0-only

.PHONY: test lint format demo print-cflags

test:
	@scripts/test

lint:
	@scripts/lint

format:
	@scripts/lint reformat

demo:
	@scripts/demo

print-cflags:
	@printf '%s\n' $(ALL_CFLAGS)

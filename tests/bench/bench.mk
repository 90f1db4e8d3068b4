# SPDX-License-Identifier: GPL-2.0-only

.PHONY: bench
bench: reader
	@TEXTPOKE=$(abspath $(O)/textpoke) tests/bench/run $(BENCHES)

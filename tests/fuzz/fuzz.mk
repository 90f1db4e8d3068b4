# SPDX-License-Identifier: GPL-2.0-only
#
# Each tests/fuzz/NAME.c is a libFuzzer target, run by "make fuzz-NAME"; "make fuzz" runs them all.
# Its corpus grows in build/fuzz/corpus/NAME, from the files in FUZZ_SEEDS_NAME if that is set.
# A finding is left in build/fuzz/, and "build/fuzz/fuzzer-NAME FILE" shows it again.

FUZZ_SECONDS ?= 60
FUZZ_CC ?= clang-19
FUZZ_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))

$(O)/fuzzer-%: $(O)/tests/fuzz/%.o $(O)/libtextpoke.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(ALL_LIBS)

.PRECIOUS: $(O)/tests/fuzz/%.o
.PHONY: fuzz $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)

$(FUZZERS:%=fuzz-%): fuzz-%:
	$(MAKE) O=$(O)/fuzz CC=$(FUZZ_CC) CFLAGS='$(FUZZ_CFLAGS)' $(O)/fuzz/fuzzer-$*
	mkdir -p $(O)/fuzz/corpus/$*
	$(if $(FUZZ_SEEDS_$*),cp -f $(FUZZ_SEEDS_$*) $(O)/fuzz/corpus/$*)
	$(O)/fuzz/fuzzer-$* -max_total_time=$(FUZZ_SECONDS) -timeout=20 -print_final_stats=1 \
		-artifact_prefix=$(O)/fuzz/$*- $(O)/fuzz/corpus/$*

FUZZ_SEEDS_journal := tests/unit/format-1.golden

# SPDX-License-Identifier: GPL-2.0-only

# The unit tests of merging, with their made-up recordings and their model of perf.
UNIT_SOURCES += $(addprefix tests/forge/,forge.c merging.c reading.c view.c)

FORGE_TOOLS := $(addprefix $(O)/host-tools/,preserved aim)
host-tools: $(FORGE_TOOLS)
$(FORGE_TOOLS): $(O)/host-tools/%: $(O)/tests/forge/%.o \
		$(call objects,tests/forge/reading.c reader/model/util.c)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^

$(O)/forge: $(call objects,tests/forge/main.c tests/forge/forge.c tests/synth/synth.c \
		tests/synth/kernel.c reader/cmd/cmd.c) $(O)/libtextpoke.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

# Small recordings in each form, for the fuzzer to start from.
FUZZ_SEEDS_perfdata := $(addprefix $(O)/seeds/,file pipe file.z pipe.z)
fuzz-perfdata: $(FUZZ_SEEDS_perfdata)

$(FUZZ_SEEDS_perfdata): $(O)/seeds/%: $(O)/forge
	@mkdir -p $(@D)
	$< --assorted --samples 4 $(if $(findstring pipe,$*),--pipe) \
		$(if $(findstring .z,$*),--compressed) $@ 100 101

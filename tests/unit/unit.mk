# SPDX-License-Identifier: GPL-2.0-only

UNIT_SOURCES += $(wildcard tests/unit/*.c) tests/synth/synth.c tests/synth/kernel.c

ALL_CFLAGS += -Itests

$(O)/unit: $(call objects,$(UNIT_SOURCES)) $(O)/libtextpoke.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS) $(shell $(PKG_CONFIG) --libs check json-c)

# SUITE=NAME runs one.  The tests find the reader in $TEXTPOKE.
.PHONY: test-unit
test-unit: $(O)/unit $(O)/textpoke
	$(if $(SUITE),CK_RUN_SUITE=$(SUITE)) TEXTPOKE=$(abspath $(O)/textpoke) $(O)/unit

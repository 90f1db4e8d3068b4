# SPDX-License-Identifier: GPL-2.0-only

$(O)/scene: $(O)/tests/cli/scene.o $(O)/libtextpoke.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

# TESTS=NAME runs tests/cli/NAME.bats alone.
.PHONY: test-cli
test-cli: $(O)/textpoke $(O)/synth $(O)/scene
	PATH="$(abspath $(O)):$$PATH" bats --tap $(if $(TESTS),$(TESTS:%=tests/cli/%.bats),tests/cli)

bench: $(O)/synth

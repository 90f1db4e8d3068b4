# SPDX-License-Identifier: GPL-2.0-only

$(O)/synth: $(call objects,$(wildcard tests/synth/*.c) reader/cmd/cmd.c) $(O)/libtextpoke.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

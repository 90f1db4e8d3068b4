# SPDX-License-Identifier: GPL-2.0-only

RING_MODULE_SOURCES := module/ring.c module/stream.c
RING_CFLAGS = $(ALL_CFLAGS) -Imodule -fsanitize=thread -pthread

# The kernel's headers are all empty here, and kernel.h stands in for them.
$(O)/ring-test: tests/ring/main.c tests/ring/kernel.h $(RING_MODULE_SOURCES) $(wildcard module/*.h) \
		reader/target/rings.c reader/target/cursor.h $(O)/libtextpoke.a
	for header in $$(sed -n '/types.h/d; s/^#include <\(.*\)>/\1/p' $(RING_MODULE_SOURCES) module/ring.h module/stream.h); do \
		install -D -m 644 /dev/null $(O)/ring-headers/$$header; done
	$(FUZZ_CC) $(RING_CFLAGS) -I$(O)/ring-headers -include tests/ring/kernel.h -o $@ \
		-Wl,--wrap=ioctl,--wrap=mmap,--wrap=munmap tests/ring/main.c $(RING_MODULE_SOURCES) \
		reader/target/rings.c $(O)/libtextpoke.a $(ALL_LIBS)

.PHONY: test-ring
test-ring: $(O)/ring-test
	@setarch -R $(O)/ring-test

# SPDX-License-Identifier: GPL-2.0-only

RING_RUNS ?= 3
RING_MODULE_SOURCES := module/ring.c module/stream.c
RING_TESTS := $(O)/ring-test $(O)/ring-test-tsan

# ThreadSanitizer finds races, but so slows the threads that it hides some orders of events.
$(O)/ring-test-tsan: RING_CFLAGS := -fsanitize=thread

# The kernel's headers are all empty here, and kernel.h stands in for them.
$(RING_TESTS): tests/ring/main.c tests/ring/kernel.h $(RING_MODULE_SOURCES) $(wildcard module/*.h) \
		reader/target/rings.c reader/target/cursor.h $(O)/libtextpoke.a
	for header in $$(sed -n '/types.h/d; s/^#include <\(.*\)>/\1/p' $(RING_MODULE_SOURCES) module/ring.h module/stream.h); do \
		install -D -m 644 /dev/null $@-headers/$$header; done
	$(FUZZ_CC) $(ALL_CFLAGS) $(RING_CFLAGS) -pthread -Imodule -I$@-headers -include tests/ring/kernel.h -o $@ \
		-Wl,--wrap=ioctl,--wrap=mmap,--wrap=munmap tests/ring/main.c $(RING_MODULE_SOURCES) \
		reader/target/rings.c $(O)/libtextpoke.a $(ALL_LIBS)

.PHONY: test-ring stress-ring
test-ring: $(RING_TESTS)
	@for test in $^; do setarch -R $$test $(RING_RUNS) || exit; done

stress-ring:
	@$(MAKE) test-ring RING_RUNS=1000

# SPDX-License-Identifier: GPL-2.0-only

# With perf 6.1, 7.3 and 5.10.
PT_GUESTS ?= bookworm trixie-backports bullseye

PT_TOOLS := $(addprefix $(O)/pt/,plugin.so ask-pokes.so window graft compare stretch)
PT_HEADERS := $(wildcard tests/pt/*.h) tests/tools/tool.h

define link-pt
@mkdir -p $(@D)
$(CC) $(ALL_CFLAGS) -Itests $(LDFLAGS) -o $@ $(filter %.c,$^) $(1)
endef

$(O)/pt/%.so: tests/pt/%.c $(PT_HEADERS)
	$(call link-pt,-shared -fPIC)

# It runs in guests whose C library is older than this machine's.
$(O)/pt/window: tests/pt/window.c $(PT_HEADERS)
	$(call link-pt,-static)

$(O)/pt/graft: tests/pt/graft.c tests/pt/encode.c $(PT_HEADERS)
	$(call link-pt,-lipt)

$(O)/pt/compare $(O)/pt/stretch: $(O)/pt/%: tests/pt/%.c $(PT_HEADERS)
	$(call link-pt)

.PHONY: test-pt
test-pt: reader $(PT_TOOLS)
	@tests/pt/run $(PT_GUESTS)

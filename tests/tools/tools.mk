# SPDX-License-Identifier: GPL-2.0-only
#
# The tests' instruments.  They share no code with what they check.

GUEST_TOOLS := bpf-load device elf-read filters kexec-hold oracle other-abi zstd-pipe
HOST_TOOLS := elf-read unexplained

.PHONY: guest-tools host-tools
guest-tools: $(addprefix $(O)/guest-tools/,$(GUEST_TOOLS))
host-tools: $(addprefix $(O)/host-tools/,$(HOST_TOOLS))

TOOL_HEADERS := tests/tools/tool.h tests/tools/kernel/snapshot.h include/textpoke_uapi.h
define link-tool
@mkdir -p $(@D)
$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $< -Wl,--as-needed $(ALL_LIBS)
endef

$(O)/host-tools/unexplained: LDLIBS += $(shell $(PKG_CONFIG) --libs json-c)
$(O)/guest-tools/filters: LDFLAGS += -pthread
$(O)/guest-tools/other-abi: LDFLAGS += -shared -fPIC
$(O)/guest-tools/%: tests/tools/%.c $(TOOL_HEADERS)
	$(link-tool)

$(O)/host-tools/%: tests/tools/%.c $(TOOL_HEADERS)
	$(link-tool)
